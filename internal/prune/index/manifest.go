package index

import (
	"encoding/binary"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/parquet"
)

// Manifest lists what a segment holds. It never changes.
type Manifest struct {
	// Rows counts those of all its files, which are numbered on from one file to the next.
	Rows  int64
	Files int
	// Managed says that a table names the files. Those never change, so a name and a size identify each.
	Managed bool
	// Shape is equal for files that bind a query alike.
	Shape uint64
	// Outline is the footer, less its row groups, of the file whose name comes first.
	Outline []byte
	// Sections are those that index columns.
	Sections []*Section

	// fingerprints is the sum of the files' own, and ends has those of the first and the last by name.
	fingerprints uint64
	ends         [2]uint64
	files, pages *Section
	// lone is the file of a version 1 sidecar, which has no section of files.
	lone *Member
}

// Subject is what a section indexes.
type Subject struct {
	Kind Kind
	// Leaf is the column's position in the files. It is 0 for an expression.
	Leaf int
	// Expression is empty for a column, and otherwise as predicate.Keying identifies it.
	Expression string

	keyKind uint64
}

// SubjectOf returns the subject of a stored leaf, or of an expression whose results a leaf stands for.
func SubjectOf(kind Kind, leaf *parquet.Leaf, expression string) Subject {
	return Subject{kind, max(0, leaf.Index), expression, keyKindOf(leaf)}
}

// Textual reports whether the keys are byte strings, and not numbers.
func (s Subject) Textual() bool {
	return s.Kind == Values && uint8(s.keyKind) >= keyKinds[parquet.Bytes]
}

// Design is how a section holds its subject.
type Design struct {
	Subject
	// Name is what the subject was called when it was indexed.
	Name string
	// Repeated says that a row may have any number of keys, and that nulls are not recorded.
	Repeated bool
	// Cut, unless 0, is how many bytes of a text key are kept, or how many low bits of a number are dropped.
	Cut int
	// Grain makes the section point at units of 1<<Grain rows. Each file begins a unit.
	Grain int
	// ColumnBytes is the stored size of what was indexed.
	ColumnBytes int64
}

// overlapping reports whether a unit may have several keys.
func (d *Design) overlapping() bool { return d.Repeated || d.Grain > 0 }

// Units returns how many units a file of so many rows has at some grain.
func Units(rows int64, grain int) int64 { return (rows + 1<<grain - 1) >> grain }

// Section is one index, the list of files, or their page locations. Its blocks are
// placed from its own start, so it can be copied to another segment as it is.
type Section struct {
	Design
	parquet.Extent

	sum     uint32 // the checksum of all the section's bytes
	details []byte
	// starts has the first unit of each block of files, and then the number of units.
	starts []int64

	// These are decoded from details.
	tree   tree
	nulls  rowSet
	bins   []int64 // the rank at which each bin begins
	slices ref
	blocks []ref // of files
}

// Distinct returns the number of keys, or of trigrams.
func (s *Section) Distinct() int64 { return s.tree.values }

func (s *Section) units() int64 { return s.starts[len(s.starts)-1] }

// Section returns the section that serves a subject, or nil. The calendars of the two may differ.
func (m *Manifest) Section(of Subject) *Section {
	return lists.Find(m.Sections, func(s *Section) bool {
		return s.Kind == of.Kind && s.Leaf == of.Leaf && s.Expression == of.Expression && uint8(s.keyKind) == uint8(of.keyKind)
	})
}

func (m *Manifest) allSections() []*Section {
	all := append([]*Section(nil), m.Sections...)
	for _, s := range [...]*Section{m.pages, m.files} {
		if s != nil {
			all = append(all, s)
		}
	}
	return all
}

func (m *Manifest) encode() (e encoder) {
	e.number(m.Rows)
	e.number(int64(m.Files))
	e.flag(m.Managed)
	for _, word := range [...]uint64{m.Shape, m.fingerprints, m.ends[0], m.ends[1]} {
		e.word(word)
	}
	e.bytes(m.Outline)
	all := m.allSections()
	e.number(int64(len(all)))
	for _, s := range all {
		e.number(int64(s.Kind))
		e.number(int64(s.Leaf))
		e.bytes([]byte(s.Name))
		e.number(int64(s.keyKind))
		e.ref(s.Extent)
		e = binary.LittleEndian.AppendUint32(e, s.sum)
		e.bytes(s.details)

		e.bytes([]byte(s.Expression))
		e.flag(s.Repeated)
		e.number(int64(s.Cut))
		e.number(int64(s.Grain))
		e.number(s.ColumnBytes)
		for i := 1; i < len(s.starts); i++ {
			e.number(s.starts[i] - s.starts[i-1])
		}
	}
	return e
}

// decodeManifest keeps views of payload. The sections lie before end.
func decodeManifest(payload []byte, end int64) (*Manifest, error) {
	d := decoder{rest: payload}
	m := &Manifest{
		Rows: d.number(MostRows), Files: int(d.number(min(end, MostFiles))), Managed: d.flag(),
		Shape: d.fixed(8), fingerprints: d.fixed(8), ends: [2]uint64{d.fixed(8), d.fixed(8)}, Outline: d.bytes(),
	}
	for n := d.count(); n > 0 && !d.bad; n-- {
		s := decodeSection(&d, end)
		s.Expression, s.Repeated = string(d.bytes()), d.flag()
		s.Cut, s.Grain, s.ColumnBytes = int(d.number(mostLeafText)), int(d.number(32)), d.number(anyNumber)
		d.require(s.Textual() || s.Cut < 64)
		d.require(s.Kind != Trigrams || s.Cut == 0)
		d.require(s.Kind != Pages && s.Kind != Files || s.Grain == 0)
		s.starts = []int64{0}
		for i := 0; i*blockFiles < m.Files && !d.bad; i++ {
			s.starts = append(s.starts, s.starts[i]+d.number(m.Rows-s.starts[i]))
		}
		d.require(s.Grain > 0 || s.units() == m.Rows)
		m.add(&d, s)
	}
	d.require(m.files != nil)
	return m, d.err("the manifest")
}

// decodeSection reads what both versions of the format say of a section.
func decodeSection(d *decoder, end int64) *Section {
	s := new(Section)
	s.Kind, s.Leaf, s.Name, s.keyKind = Kind(d.number(anyNumber)), int(d.number(1<<31-1)), string(d.bytes()), uint64(d.number(anyNumber))
	s.Extent, s.sum, s.details = d.ref(end), uint32(d.fixed(4)), d.bytes()
	return s
}

// add takes in a section, unless it is of an unknown kind.
func (m *Manifest) add(d *decoder, s *Section) {
	details := decoder{rest: s.details}
	switch s.Kind {
	case Values, Trigrams:
		s.decodeTree(&details)
		m.Sections = append(m.Sections, s)
	case Pages:
		m.pages = s
	case Files:
		for range len(s.starts) - 1 {
			s.blocks = append(s.blocks, details.ref(s.Length))
		}
		m.files = s
	}
	d.require(!details.bad)
}

func (s *Section) decodeTree(d *decoder) {
	s.tree.textual = s.Textual()
	s.tree.root = s.decodeEntries(d, 0)
	s.tree.values, s.tree.rows = totals(s.tree.root)
	if s.Kind == Trigrams {
		return
	}
	s.nulls = rowSet{s.units() - s.tree.rows, d.ref(s.Length)}
	if s.overlapping() { // the nulls come first, and take about a byte each
		s.nulls.rows = min(s.units(), s.nulls.directory.End())
	}
	d.require(s.nulls.rows >= 0)
	s.bins = make([]int64, 1+d.number(mostBins-1))
	for i := 1; i < len(s.bins); i++ {
		s.bins[i] = s.bins[i-1] + d.number(s.tree.rows-s.bins[i-1])
	}
	s.slices = d.ref(s.Length)
}

func (m *Manifest) weight() int {
	weight := 400 + len(m.Outline)
	for _, s := range m.allSections() {
		weight += 400 + 2*len(s.details) + entryWeight*len(s.tree.root) + 24*len(s.starts)
	}
	return weight
}
