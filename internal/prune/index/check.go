package index

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/read/source"
)

// A local file can be rewritten and keep its size, its footer and, as with cp -p or
// tar, its time of modification. Only its time of change then gives it away, and a move
// or a chmod alters that too. So where that time differs, the indexed columns' bytes decide.

// Digest is the hash of a column's stored bytes.
type Digest struct {
	Leaf int
	Hash uint64
}

func digestOf(data *source.File, leaf int) (Digest, error) {
	hash := xxhash.New()
	for group := range data.Footer.GroupRows {
		if err := copyExtent(hash, data, data.Footer.ChunkExtent(group, leaf), 64<<10); err != nil {
			return Digest{}, err
		}
	}
	return Digest{leaf, hash.Sum64()}, nil
}

// AddDigest records a column's bytes, if the file has a time of change.
func (m *Member) AddDigest(data *source.File, leaf int) error {
	if m.Changed == "" || slices.ContainsFunc(m.Digests, func(d Digest) bool { return d.Leaf == leaf }) {
		return nil
	}
	digest, err := digestOf(data, leaf)
	m.Digests = append(slices.Clip(m.Digests), digest)
	return err
}

// Outdated says why a listing shows that a file is not the one that was indexed, or returns nil.
func (m *Manifest) Outdated(member *Member, now Version) error {
	switch {
	case member.Size != now.Size:
		return stale("the file's size has changed")
	case !m.Managed && (member.Stamp != now.Stamp || now.Stamp == ""):
		return stale("the file's time of modification or ETag has changed")
	}
	return nil
}

func stale(why string, args ...any) error { return fault.New(ErrStale, "it is stale: "+why, args...) }

// Check fails unless a member describes a file, whose footer is loaded. A table's file is taken to be unchanged if its footer is.
func (s *Segment) Check(m *Member, data *source.File) error {
	if s.Managed {
		return s.check(m, data, m.Version)
	}
	return s.CheckThoroughly(m, data)
}

// CheckThoroughly is Check, but trusts a table's local file no more than any other.
func (s *Segment) CheckThoroughly(m *Member, data *source.File) error {
	now := VersionOf(data.Store(), data.Object)
	if s.Managed { // the member has the size that the table states
		now.Size = m.Size
	}
	if s.lone != nil {
		now.Stamp = sidecarStamp(now)
	}
	return s.check(m, data, now)
}

func (s *Segment) check(m *Member, data *source.File, now Version) error {
	if err := s.Outdated(m, now); err != nil {
		return err
	}
	key := s.file.Key(cache.IndexBlock, checkKey)
	key.Filter = data.ID.With([]byte(now.Changed))
	_, err := cache.Load(data.Ctx, data.Cache, key, func() (bool, int, error) {
		if m.FooterHash != data.Footer.Hash() || m.Rows != data.Footer.Rows() {
			return false, 0, stale("the file's footer has changed")
		}
		for i := 0; i < len(m.Digests) && m.Changed != now.Changed; i++ {
			if err := m.Digests[i].check(data); err != nil {
				return false, 0, err
			}
		}
		return true, 0, s.CheckCalendars(data.Leaves)
	})
	return err
}

func (d Digest) check(data *source.File) error {
	if d.Leaf >= len(data.Leaves) {
		return damaged("it has a column that the file lacks")
	}
	now, err := digestOf(data, d.Leaf)
	if err == nil && now != d {
		return stale("the bytes of column %s have changed", data.Leaves[d.Leaf].Path())
	}
	return err
}
