package index

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/io/spool"
)

// Draft holds a section until its segment is written, so that sections can be made side by side, and made
// again if they come out too large. Its first failure ends it, and is returned when the section ends.
type Draft struct {
	section Section
	held    spool.Spool
	buf     []byte
	origin  int64 // from which its blocks are placed
	err     error
}

// NewDraft starts a section. Close the result.
func NewDraft(design Design) *Draft {
	return &Draft{section: Section{Design: design}, held: spool.Spool{InMemory: 1 << 20}}
}

// Size returns how much has been written.
func (d *Draft) Size() int64 { return d.section.Length }

// Err returns the first failure so far.
func (d *Draft) Err() error { return d.err }

// Close frees the draft.
func (d *Draft) Close() { d.held.Close() }

func (d *Draft) write(p []byte) {
	d.section.Length, d.section.sum = d.section.Length+int64(len(p)), crc32.Update(d.section.sum, castagnoli, p)
	if d.buf = append(d.buf, p...); len(d.buf) >= 64<<10 {
		d.flush()
	}
}

func (d *Draft) flush() {
	if d.err == nil {
		_, d.err = d.held.Write(d.buf)
	}
	d.buf = d.buf[:0]
}

func sealed(payload []byte, offset int64) []byte {
	return binary.LittleEndian.AppendUint32(payload, checksum(payload, offset))
}

func (d *Draft) block(payload []byte) ref {
	at := ref{Offset: d.Size() - d.origin, Length: int64(len(payload) + sumSize)}
	d.write(sealed(payload, at.Offset))
	return at
}

// Part is a finished section, ready to go into a segment.
type Part struct {
	section Section
	writeTo func(io.Writer) error
}

// Part returns the section, which lasts until the draft is closed.
func (d *Draft) Part() Part {
	d.flush()
	return Part{d.section, func(out io.Writer) error {
		_, err := io.Copy(out, io.NewSectionReader(&d.held, 0, d.Size()))
		return cmp.Or(d.err, err)
	}}
}

// Part returns a section for another segment that has the same files in the same order.
func (s *Segment) Part(section *Section) Part {
	return Part{*section, func(out io.Writer) error { return s.copySection(out, section) }}
}

// Contents are what a new segment holds.
type Contents struct {
	Managed bool
	Shape   uint64
	Outline []byte
	Members []*Member
	// Parts are the indexes, and then the page locations that the members refer to.
	Parts []Part
}

// ByName orders members.
func ByName(a, b *Member) int { return strings.Compare(a.Name, b.Name) }

func (c *Contents) manifest() *Manifest {
	m := &Manifest{Files: len(c.Members), Managed: c.Managed, Shape: c.Shape, Outline: c.Outline}
	m.Rows = lists.Sum(c.Members, func(each *Member) int64 { return each.Rows })
	for _, each := range c.Members {
		m.fingerprints += fingerprint(each.Name, each.Version, c.Managed)
	}
	for i, end := range [...]*Member{slices.MinFunc(c.Members, ByName), slices.MaxFunc(c.Members, ByName)} {
		m.ends[i] = fingerprint(end.Name, end.Version, c.Managed)
	}
	return m
}

// Write writes the segment.
func (c *Contents) Write(to io.Writer) error {
	files := NewDraft(Design{Subject: Subject{Kind: Files}})
	defer files.Close()
	var blocks encoder
	for block := range slices.Chunk(c.Members, blockFiles) {
		blocks.ref(files.block(encodeMembers(block)))
	}
	files.section.details = blocks

	out, m, size := bufio.NewWriterSize(to, 64<<10), c.manifest(), int64(len(magic))
	_, _ = out.WriteString(magic) // Flush reports any failure
	for _, part := range append(slices.Clip(c.Parts), files.Part()) {
		if err := part.writeTo(out); err != nil {
			return err
		}
		section := part.section
		section.Offset, section.starts = size, unitStarts(c.Members, section.Grain)
		m.Sections, size = append(m.Sections, &section), section.End()
	}
	block := sealed(m.encode(), size)
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(len(block))), version)
	_, _ = out.Write(slices.Concat(block, trailer, []byte(magic)))
	return out.Flush()
}
