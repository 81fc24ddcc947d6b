package index

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/parallel"
)

// What counts on a remote store is how many requests wait for one another. A lookup makes three waves of them:
//
//	the manifest ─► the directories: branches, files and page locations ─► leaves, keys and rows together
//
// The cache keeps all three, so a later lookup of another key makes only the last.
const (
	// remotePage is the unit in which other short ranges are fetched, counted back from the segment's end.
	remotePage = 64 << 10
	// A directory that is larger than this is read a block at a time, and no wave is larger than largestWave.
	largestDirectory, largestWave = 2 << 20, 32 << 20
)

// region is some fetched bytes of a segment.
type region struct {
	offset int64
	data   []byte
}

func (s *Segment) readAt(dst []byte, offset int64) error {
	file, end := s.file, offset+int64(len(dst))
	if !file.Remote() || len(dst) == 0 {
		file = s.reader()
		return cmp.Or(file.ReadAt(dst, offset), file.Release())
	}
	within := func(r ref) bool { return r.Offset <= offset && end <= r.End() }
	if offset < file.Object.Size-remotePage && s.Manifest != nil && slices.ContainsFunc(s.directoryExtents(), within) {
		// After a failure, the read below says why.
		s.fetchingDirectories.Do(func() { _ = s.fetch(s.directoryExtents()) })
	}
	if s.readFetched(dst, offset) {
		return nil
	}
	if len(dst) > 4*remotePage {
		return file.ReadAt(dst, offset)
	}
	nearest, farthest := (file.Object.Size-end)/remotePage, (file.Object.Size-offset-1)/remotePage
	return s.each(int(farthest-nearest+1), func(i int) error {
		to := file.Object.Size - (nearest+int64(i))*remotePage
		from := max(0, to-remotePage)
		page, err := s.cachedBytes(ref{Offset: from, Length: to - from})
		if err == nil {
			copy(dst[max(0, from-offset):], page[max(0, offset-from):])
		}
		return err
	})
}

func (s *Segment) cachedBytes(at ref) ([]byte, error) {
	key := s.file.Key(cache.IndexBytes, at.Offset)
	key.Filter[0] = uint64(at.Length)
	return cache.Load(s.file.Ctx, s.file.Cache, key, func() ([]byte, int, error) {
		data := make([]byte, at.Length)
		return data, len(data), s.file.ReadAt(data, at.Offset)
	})
}

// directoryExtents returns where in the segment the directories lie that are worth fetching whole.
func (s *Segment) directoryExtents() (all []ref) {
	for _, in := range s.allSections() {
		at := in.Extent
		if root := in.tree.root; len(root) > 0 {
			at = ref{Offset: in.Offset + root[0].keys.Offset, Length: root[len(root)-1].keys.End() - root[0].keys.Offset}
			if at.Length != lists.Sum(root, func(e entry) int64 { return e.keys.Length }) { // version 1 has leaves among them
				continue
			}
		}
		if at.Length <= largestDirectory {
			all = append(all, at)
		}
	}
	return all
}

// fetch gets some ranges in one wave and holds them for later reads, as far as there is room.
func (s *Segment) fetch(wanted []ref) error {
	if !s.file.Remote() {
		return nil
	}
	room := s.file.ReadAhead(largestWave)
	wanted = slices.DeleteFunc(wanted, func(r ref) bool {
		if r.Length <= 0 || r.Length > room || r.Offset >= s.file.Object.Size-remotePage || s.fetchedAt(r) != nil {
			return true
		}
		room -= r.Length
		return false
	})
	return s.each(len(wanted), func(i int) error {
		data, err := s.cachedBytes(wanted[i])
		if err == nil && s.file.Budget.Take(int64(len(data))) == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.regions = append(s.regions, region{wanted[i].Offset, data})
		}
		return err
	})
}

func (s *Segment) fetchedAt(at ref) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.regions {
		if from := at.Offset - r.offset; from >= 0 && from+at.Length <= int64(len(r.data)) {
			return r.data[from:]
		}
	}
	return nil
}

func (s *Segment) readFetched(dst []byte, offset int64) bool {
	return copy(dst, s.fetchedAt(ref{Offset: offset, Length: int64(len(dst))})) > 0
}

// fetchLeaves gets the rows of some leaves along with their keys. Leaves that lie close share a request.
func (s *Segment) fetchLeaves(in *Section, leaves []*entry) error {
	if !s.file.Remote() {
		return nil
	}
	var wanted []ref
	for _, e := range leaves {
		from, to := in.Offset+e.keys.Offset, in.Offset+max(e.keys.End(), e.postings.End())
		if last := len(wanted) - 1; last >= 0 && from >= wanted[last].End() && from <= wanted[last].End()+remotePage {
			wanted[last].Length = to - wanted[last].Offset
		} else {
			wanted = append(wanted, ref{Offset: from, Length: to - from})
		}
	}
	if slices.ContainsFunc(wanted, func(r ref) bool { return r.Length > largestDirectory }) { // those are better read in parts
		return nil
	}
	return s.fetch(wanted)
}

// each calls do for 0 to n-1: in turn, or for a remote segment many at once.
func (s *Segment) each(n int, do func(i int) error) (err error) {
	width := 1
	if s.file.Remote() {
		width = s.file.Waiters()
	}
	return parallel.Each(width, n, do)
}
