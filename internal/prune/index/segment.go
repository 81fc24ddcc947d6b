package index

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// Segment is one file of an index, as one scan sees it. It is safe for concurrent use.
type Segment struct {
	*Manifest
	file   *source.File
	roster func() (*Roster, error)
	// staysOpen is false for a local segment that is opened for each read.
	staysOpen bool

	fetchingDirectories sync.Once

	mu sync.Mutex
	// These count against the budget.
	held    [][]byte
	regions []region
}

// The cache has a segment's blocks under their offsets, and these under offsets that no block has.
const manifestKey, rosterKey, checkKey = -1, -2, -3

// checksums is false only under fuzzing, which could not get past them.
var checksums = true

// Files of many schemas have many segments, which would use up the descriptors of a process if they all stayed open.
const mostOpen = 32

var openSegments atomic.Int32

// Open reads a segment's manifest. Close the result.
func Open(env *source.Env, store storage.Store, obj storage.Object) (*Segment, error) {
	s := &Segment{file: source.NewFile(env, store, obj)}
	s.roster = sync.OnceValues(s.loadRoster)
	if s.staysOpen = openSegments.Add(1) <= mostOpen; !s.staysOpen {
		openSegments.Add(-1)
	}
	var err error
	s.Manifest, err = cache.Load(env.Ctx, env.Cache, s.file.Key(cache.IndexBlock, manifestKey), func() (*Manifest, int, error) {
		m, err := s.readManifest()
		if err != nil {
			return nil, 0, err
		}
		return m, m.weight(), nil
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees what lookups hold.
func (s *Segment) Close() {
	for _, buf := range s.held {
		s.file.Budget.Put(buf)
	}
	for _, r := range s.regions {
		s.file.Budget.Give(int64(len(r.data)))
	}
	if s.staysOpen {
		openSegments.Add(-1)
	}
	s.held, s.regions, s.staysOpen = nil, nil, false
	_ = s.file.Release() // every block that was used has passed its checksum
}

// reader returns the file for some reads. Release it.
func (s *Segment) reader() *source.File {
	if !s.staysOpen && !s.file.Remote() {
		return s.file.Again()
	}
	s.file.Retain()
	return s.file
}

// Name returns the segment's path as messages may show it.
func (s *Segment) Name() string { return s.file.Name() }

// Object returns the segment as it was listed.
func (s *Segment) Object() storage.Object { return s.file.Object }

// Store returns where the segment lies.
func (s *Segment) Store() storage.Store { return s.file.Store() }

// Beside reports whether a file lies on the same server as the segment, and in the same bucket.
func (s *Segment) Beside(path string) bool {
	return location.Server(path) == location.Server(s.file.Object.Path)
}

// Price returns what reading the segment costs.
func (s *Segment) Price() source.Price { return s.file.Price() }

// Schema returns that of the segment's files.
func (s *Segment) Schema(opts *source.SchemaOptions) (*schema.Schema, error) {
	return s.file.SchemaOf(s.Outline, opts)
}

func (s *Segment) readManifest() (*Manifest, error) {
	const usualTail = 2 << 10
	size := s.file.Object.Size
	if size < int64(len(magic)+sumSize+trailerSize) {
		return nil, damaged("it is too short")
	}
	tail := make([]byte, min(size, usualTail))
	if err := s.readAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length, stated := int64(binary.LittleEndian.Uint32(trailer)), binary.LittleEndian.Uint32(trailer[4:])
	start := size - trailerSize - length
	switch {
	case string(trailer[8:]) != magic:
		return nil, damaged("it does not end in " + magic)
	case stated > version:
		return nil, fault.New(ErrNewer, "it has format version %d, and this release reads up to version %d", stated, version)
	case stated == 0 || start < int64(len(magic)) || length > s.file.Limits.FooterSize:
		return nil, damaged("its trailer is malformed")
	}
	block := slices.Clone(tail[max(0, len(tail)-int(length)):])
	if int64(len(block)) < length {
		block = make([]byte, length)
		if err := s.readAt(block, start); err != nil {
			return nil, err
		}
	}
	payload, err := verified(block, start)
	if err != nil {
		return nil, err
	}
	if stated == 1 {
		return decodeSidecarManifest(payload, start)
	}
	return decodeManifest(payload, start)
}

// verified returns a block's payload.
func verified(block []byte, offset int64) ([]byte, error) {
	end := len(block) - sumSize
	if end < 0 || checksums && checksum(block[:end], offset) != binary.LittleEndian.Uint32(block[end:]) {
		return nil, damaged("a block fails its checksum")
	}
	return block[:end], nil
}

// blocks reads a section's blocks, which ascend, and shows each payload to
// visit, one at a time and in no order. Those that lie close share a read.
func (s *Segment) blocks(in *Section, refs []ref, visit func(i int, payload []byte) error) error {
	gap, longest := int64(4<<10), int64(256<<10)
	if s.file.Remote() {
		gap, longest = remotePage, max(remotePage, s.file.ReadAhead(32<<20)/32)
	}
	starts := make([]int, 0, 4)
	for i, r := range refs {
		if i == 0 || r.Offset < refs[i-1].End() || r.Offset > refs[i-1].End()+gap || r.End()-refs[starts[len(starts)-1]].Offset > longest {
			starts = append(starts, i)
		}
	}
	starts = append(starts, len(refs))
	var visiting sync.Mutex
	return s.each(len(starts)-1, func(batch int) error {
		first, end := starts[batch], starts[batch+1]
		from := refs[first].Offset
		buf, err := s.file.Budget.Get(int(refs[end-1].End() - from))
		if err != nil {
			return err
		}
		defer s.file.Budget.Put(buf)
		err = s.readAt(buf, in.Offset+from)
		visiting.Lock()
		defer visiting.Unlock()
		for i := first; i < end && err == nil; i++ {
			var payload []byte
			if payload, err = verified(buf[refs[i].Offset-from:][:refs[i].Length], refs[i].Offset); err == nil {
				err = visit(i, payload)
			}
		}
		return err
	})
}

// loadBlock returns what decode makes of a block, from the cache if it can. decode keeps no view of its input.
func loadBlock[T any](s *Segment, in *Section, at ref, decode func(*decoder) (T, int, error)) (T, error) {
	key := s.file.Key(cache.IndexBlock, in.Offset+at.Offset)
	return cache.Load(s.file.Ctx, s.file.Cache, key, func() (value T, weight int, err error) {
		err = s.blocks(in, []ref{at}, func(_ int, payload []byte) (err error) {
			value, weight, err = decode(&decoder{rest: payload})
			return err
		})
		return value, weight, err
	})
}

// hold returns memory from the budget that lasts until Close.
func (s *Segment) hold(n int) ([]byte, error) {
	buf, err := s.file.Budget.Get(n)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, buf)
	return buf, err
}

// Verify reads all of the segment, and fails if any of it is damaged.
func (s *Segment) Verify() error {
	for _, section := range s.allSections() {
		if err := s.copySection(io.Discard, section); err != nil {
			return err
		}
	}
	return nil
}

// copySection writes all of a section's bytes, and fails if any of them is damaged.
func (s *Segment) copySection(to io.Writer, section *Section) error {
	sum := crc32.New(castagnoli)
	file := s.reader()
	err := copyExtent(io.MultiWriter(to, sum), file, section.Extent, max(64<<10, file.ReadAhead(4<<20)))
	err = cmp.Or(err, file.Release())
	if err == nil && checksums && sum.Sum32() != section.sum {
		return damaged("a section fails its checksum")
	}
	return err
}

// copyExtent writes some bytes of a file, which it reads so many at a time.
func copyExtent(to io.Writer, file *source.File, extent parquet.Extent, step int64) error {
	buf, err := file.Budget.Get(int(step))
	if err != nil {
		return err
	}
	defer file.Budget.Put(buf)
	for at := extent.Offset; at < extent.End() && err == nil; at += step {
		part := buf[:min(step, extent.End()-at)]
		if err = file.ReadAt(part, at); err == nil {
			_, err = to.Write(part)
		}
	}
	return err
}
