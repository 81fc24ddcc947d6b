package index

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/expr/predicate"
)

// Answer is what a section knows of a test. Its counts come from keys alone;
// no row is read until Load. It is safe for concurrent use.
type Answer struct {
	Section *Section
	// Values is how many distinct values pass, or how many trigrams are used.
	Values int64
	// Rows is how many of the segment's rows pass. Unless the answer is exact, it is a guess at the candidates.
	Rows float64
	Cost Cost

	segment *Segment
	exact   bool
	// The answer's rows are the rows of these bins, after flipping the rows in toggled.
	bins    uint64
	slices  *directory
	toggled *postings
	// An answer from trigrams has the units that are in all the postings of any one alternative.
	alternatives [][]*postings

	loading sync.Once
	failure error
	// gathered, once it is set, has a bit for each unit, and stands for all of the above.
	gathered atomic.Pointer[selection.Bitmap]
}

// Exact reports whether the rows are just those that pass, and not candidates.
func (a *Answer) Exact() bool { return a.exact }

// Lookup finds a test's values in a section that serves it, and the cheapest way to their rows.
func (s *Segment) Lookup(in *Section, test *predicate.Test) (*Answer, error) {
	if in.Kind == Trigrams {
		return s.lookupTrigrams(in, test)
	}
	found := search{Segment: s, in: in, prove: in.uncut(test.ProveKeys)}
	if class, _ := test.Class(); class == predicate.EachValue {
		found.match = test
	}
	if err := found.run(); err != nil {
		return nil, err
	}
	passing := min(min(countRanks(found.spans), in.units())<<in.Grain, s.Rows)
	var best *Answer
	for _, bins := range in.binChoices(found.spans, found.values) {
		toggled, err := s.locate(in, either(found.spans, in.binSpans(bins)))
		if err != nil {
			return nil, err
		}
		// The slices put nulls in the first bin.
		if nullsAreIn := bins&1 != 0; nullsAreIn != test.MatchNull && in.nulls.rows > 0 {
			toggled.sets = append([]rowSet{in.nulls}, toggled.sets...)
		}
		a := &Answer{Section: in, Values: found.values, Rows: float64(passing), segment: s, exact: !found.doubtful && in.Grain == 0, bins: bins, toggled: toggled}
		a.Cost = s.costOf(toggled)
		if a.sliced() {
			a.Cost.add(s.costOfSlices(in))
		} else if in.Grain > 0 { // Load reads it all
			a.Cost = Cost{Once: a.Cost.Once + a.Cost.PerWindow + a.Cost.PerRow*float64(in.units())}
		}
		if best == nil || a.Cost.Whole(s.Rows) < best.Cost.Whole(s.Rows) {
			best = a
		}
	}
	if test.MatchNull {
		best.Rows = min(best.Rows+float64(in.nulls.rows<<in.Grain), float64(s.Rows))
	}
	return best, nil
}

// Load reads what all windows share. Only the first call does any work.
func (a *Answer) Load() error {
	a.loading.Do(func() {
		s := a.segment
		a.failure = damaged("reading it was cut short") // by a panic
		if a.Section.Kind == Trigrams {
			a.failure = a.gather(a.fillCandidates)
			return
		}
		err := s.load(a.toggled)
		if err == nil && a.sliced() {
			a.slices, err = s.directory(a.Section, a.Section.slices)
		}
		if err == nil && a.Section.Grain > 0 {
			err = a.gather(a.fillValues)
		}
		a.failure = err
	})
	return a.failure
}

// LoadAll reads all of the answer, so that Lacks is true wherever it has no row.
func (a *Answer) LoadAll() error {
	if err := a.Load(); err != nil || a.gathered.Load() != nil || a.listed() {
		return err
	}
	return a.gather(a.fillValues)
}

func (a *Answer) gather(fill func(Window) error) error {
	buf, err := a.segment.hold(8 * chunkWords * int((a.Section.units()+ChunkRows-1)/ChunkRows))
	if err != nil {
		return err
	}
	clear(buf)
	all := selection.Bitmap(kernel.As[uint64](buf))
	if err = fill(Window{0, all}); err == nil {
		a.gathered.Store(&all)
	}
	return err
}

// listed reports whether Load reads every row.
func (a *Answer) listed() bool { return a.toggled != nil && a.bins == 0 && len(a.toggled.sets) == 0 }

// Few reports whether the rows are so few that they are held as a list.
func (a *Answer) Few() bool { return a.listed() && a.toggled.sparse() }

// Lacks reports, after Load and without a read, whether it is certain that none of a file's rows in [from, to) is in the answer.
func (a *Answer) Lacks(m *Member, from, to int64) bool {
	in := a.Section
	start := m.Start(in)
	return from >= to || a.lacksUnits(start+from>>in.Grain, start+Units(to, in.Grain))
}

// LacksBlock is Lacks for all the files in a block.
func (a *Answer) LacksBlock(number int) bool {
	return a.lacksUnits(a.Section.starts[number], a.Section.starts[number+1])
}

func (a *Answer) lacksUnits(from, to int64) bool {
	if all := a.gathered.Load(); all != nil {
		return !hasAny(*all, from, to)
	}
	return a.bins == 0 && a.toggled.lacks(from, to)
}

// Listed yields, after Load and if the section has no grain, those of the Few rows that are a file's and lie in [from, to), in order.
func (a *Answer) Listed(m *Member, from, to int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, row := range a.toggled.fewIn(m.firstRow+from, m.firstRow+to) {
			if !yield(int64(row) - m.firstRow) {
				return
			}
		}
	}
}

// Fill overwrites dst, after Load, with n of a file's rows from base on.
func (a *Answer) Fill(dst selection.Bitmap, m *Member, base int64, n int) error {
	start, grain := m.Start(a.Section), a.Section.Grain
	if all := a.gathered.Load(); all != nil && grain == 0 {
		all.Slice(dst, int(start+base), n)
		return nil
	} else if all != nil {
		dst.Fill(n, false)
		end := start + Units(base+int64(n), grain)
		units := (*all)[:(end+63)/64]
		for unit := int64(units.Next(int(start + base>>grain))); unit >= 0 && unit < end; unit = int64(units.Next(int(unit + 1))) {
			first := (unit-start)<<grain - base
			dst.SetRange(int(max(first, 0)), int(min(first+1<<grain, int64(n))))
		}
		return nil
	}
	base += start
	s, first := a.segment, int(base/ChunkRows)
	bits, err := s.scratch((int((base+int64(n)-1)/ChunkRows) - first + 1) * chunkWords)
	if err != nil {
		return err
	}
	defer s.release(bits)
	err = a.fillValues(Window{first, bits})
	bits.Slice(dst, int(base%ChunkRows), n)
	return err
}

// fillValues sets, in an empty window, the rows of an answer from values.
func (a *Answer) fillValues(w Window) error {
	const chunksAtOnce = 64 // which bounds the room for slices
	for first := w.First; first < w.end(); first += chunksAtOnce {
		rest := w.Bits[(first-w.First)*chunkWords:]
		part := Window{first, rest[:min(len(rest), chunksAtOnce*chunkWords)]}
		if err := a.fillBins(part); err != nil {
			return err
		}
		if err := a.segment.togglePostings(part, a.toggled); err != nil {
			return err
		}
	}
	return nil
}
