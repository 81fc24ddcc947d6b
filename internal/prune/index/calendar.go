package index

import (
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
)

// CheckCalendars fails if a section holds early times that were rebased from
// another calendar than the scan's. Later times are the same in all calendars.
func (s *Segment) CheckCalendars(leaves []*parquet.Leaf) error {
	for _, in := range s.Sections {
		if in.Kind != Values || in.Expression != "" || in.Leaf >= len(leaves) || len(in.tree.root) == 0 {
			continue
		}
		leaf := leaves[in.Leaf]
		if in.keyKind == keyKindOf(leaf) || uint8(in.keyKind) != keyKinds[leaf.Domain] {
			continue
		}
		least, err := s.leastKey(in)
		if err != nil {
			return err
		}
		if !leaf.SettledKey(least.Number, least.Text) {
			return stale("it has the early times of column %s in another calendar", in.Name)
		}
	}
	return nil
}

// leastKey returns the first key of a tree that has some.
func (s *Segment) leastKey(in *Section) (predicate.Key, error) {
	if !in.tree.textual {
		return predicate.Key{Number: in.tree.root[0].low.Number << in.Cut}, nil
	}
	entries, err := s.branch(in, &in.tree.root[0])
	if err != nil {
		return predicate.Key{}, err
	}
	first := &entries[0]
	if first.common() {
		return first.low, nil
	}
	var l leaf
	err = s.blocks(in, []ref{first.keys}, func(_ int, payload []byte) error { return l.decode(s.file.Kernels, payload, first, true) })
	if err != nil {
		return predicate.Key{}, err
	}
	return predicate.Key{Text: string(l.texts.At(0))}, nil
}
