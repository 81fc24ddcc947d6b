package index

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/expr/predicate"
)

// span is the ranks in [from, to).
type span struct{ from, to int64 }

// prover judges the keys from low to high, or with a nil high all from low on.
type prover func(low, high *predicate.Key) predicate.Verdict

// search finds the keys of a tree that pass a test.
type search struct {
	*Segment
	in    *Section
	prove prover
	// match, if set, tests a leaf's keys all at once, and not by halving.
	match *predicate.Test

	spans  []span
	values int64
	// doubtful says that some key which was cut stands for values that pass and for others.
	doubtful bool
}

var leaves = sync.Pool{New: func() any { return new(leaf) }}

// run sets spans, which ascend, and values. It reads the leaves that bounds do not settle.
func (s *search) run() error {
	root := s.in.tree.root
	var numbers []int
	s.halve(root, 0, len(root), nil, func(i int) { numbers = append(numbers, i) })
	branches, err := s.branches(s.in, numbers)
	if err != nil {
		return err
	}
	var open []*entry
	var refs []ref
	for b, entries := range branches {
		s.halve(entries, 0, len(entries), above(root, numbers[b]+1, nil), func(i int) {
			if e := &entries[i]; !e.common() {
				open, refs = append(open, e), append(refs, e.keys)
			} else if s.admits(s.prove(&e.low, &e.low)) {
				s.add(e.rank, e.rank+e.rows, 1)
			}
		})
	}
	if s.match == nil {
		if err := s.fetchLeaves(s.in, open); err != nil {
			return err
		}
	}
	l := leaves.Get().(*leaf)
	defer leaves.Put(l)
	err = s.blocks(s.in, refs, func(i int, payload []byte) error {
		err := l.decode(s.file.Kernels, payload, open[i], s.in.tree.textual)
		if err == nil && s.match != nil {
			s.matchLeaf(l, open[i])
		} else if err == nil {
			s.halveLeaf(l, open[i], 0, len(l.ends), new([2]predicate.Key))
		}
		return err
	})
	slices.SortFunc(s.spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return err
}

// admits reports whether the rows of a single key belong in the answer.
func (s *search) admits(verdict predicate.Verdict) bool {
	s.doubtful = s.doubtful || verdict == predicate.Unknown
	return verdict != predicate.NoRow
}

// uncut returns a prover of a section's keys. One that was cut stands for every value that begins as it does.
func (in *Section) uncut(prove prover) prover {
	if in.Cut == 0 {
		return prove
	}
	return func(low, high *predicate.Key) predicate.Verdict {
		if !in.tree.textual {
			if low = (&predicate.Key{Number: low.Number << in.Cut}); high != nil {
				high = &predicate.Key{Number: high.Number<<in.Cut | (1<<in.Cut - 1)}
			}
		} else if high != nil && len(high.Text) >= in.Cut {
			high = keyAfter(high.Text)
		}
		return prove(low, high)
	}
}

// keyAfter returns a key above all that have a prefix, or nil if there is none.
func keyAfter(prefix string) *predicate.Key {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return &predicate.Key{Text: prefix[:i] + string([]byte{prefix[i] + 1})}
		}
	}
	return nil
}

// above returns a bound on the keys before entry i.
func above(entries []entry, i int, otherwise *predicate.Key) *predicate.Key {
	if i < len(entries) {
		return &entries[i].low
	}
	return otherwise
}

// halve searches entries by halving. It takes the entries whose keys
// all pass, and calls undecided for those that bounds cannot settle.
func (s *search) halve(entries []entry, first, end int, high *predicate.Key, undecided func(int)) {
	if first == end {
		return
	}
	switch verdict := s.prove(&entries[first].low, above(entries, end, high)); {
	case verdict == predicate.EveryRow:
		values, rows := totals(entries[first:end])
		s.add(entries[first].rank, entries[first].rank+rows, values)
	case verdict == predicate.NoRow:
	case end-first == 1:
		undecided(first)
	default:
		s.halve(entries, first, (first+end)/2, high, undecided)
		s.halve(entries, (first+end)/2, end, high, undecided)
	}
}

func (s *search) halveLeaf(l *leaf, of *entry, first, end int, bounds *[2]predicate.Key) {
	for side, i := range [...]int{first, end - 1} {
		if s.in.tree.textual {
			text := l.texts.At(i)
			bounds[side].Text = unsafe.String(unsafe.SliceData(text), len(text))
		} else {
			bounds[side].Number = int64(l.numbers[i])
		}
	}
	switch verdict := s.prove(&bounds[0], &bounds[1]); {
	case verdict == predicate.EveryRow, end-first == 1 && s.admits(verdict):
		s.add(of.rank+l.rank(first), of.rank+l.rank(end), int64(end-first))
	case verdict == predicate.Unknown && end-first > 1:
		s.halveLeaf(l, of, first, (first+end)/2, bounds)
		s.halveLeaf(l, of, (first+end)/2, end, bounds)
	}
}

func (s *search) matchLeaf(l *leaf, of *entry) {
	passed := make(selection.Bitmap, selection.Words(l.texts.Len))
	s.match.Match(s.file.Kernels, passed, &l.texts)
	for i := passed.Next(0); i >= 0; i = passed.Next(i + 1) {
		s.add(of.rank+l.rank(i), of.rank+l.rank(i+1), 1)
	}
}

func (s *search) add(from, to, values int64) {
	s.values += values
	if len(s.spans) > 0 && s.spans[len(s.spans)-1].to == from {
		s.spans[len(s.spans)-1].to = to
	} else {
		s.spans = append(s.spans, span{from, to})
	}
}

func countRanks(spans []span) int64 {
	return lists.Sum(spans, func(s span) int64 { return s.to - s.from })
}

// either returns the ranks that are in just one of two sets of spans, joined where they touch.
func either(a, b []span) (spans []span) {
	edges := make([]int64, 0, 2*(len(a)+len(b)))
	for _, s := range slices.Concat(a, b) {
		edges = append(edges, s.from, s.to)
	}
	slices.Sort(edges)
	kept := edges[:0]
	for _, edge := range edges {
		if last := len(kept) - 1; last >= 0 && kept[last] == edge {
			kept = kept[:last]
		} else {
			kept = append(kept, edge)
		}
	}
	for i := 0; i < len(kept); i += 2 {
		spans = append(spans, span{kept[i], kept[i+1]})
	}
	return spans
}
