package indexer

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
)

// section makes one of a segment's indexes.
type section struct {
	*job
	number int // among the recipe's parts
	design index.Design
	// starts has each file's first unit in the runs, and then the number of units.
	starts []int64

	mu   sync.Mutex
	runs []*runs
	// whole is set if an old segment's section serves as it is.
	whole *index.Part
	draft *index.Draft
}

// in returns an old segment's section of the same subject, or nil.
func (s *section) in(old *stored) *index.Section {
	if old == nil {
		return nil
	}
	return lists.Find(old.Sections, func(in *index.Section) bool { return in.Subject == s.design.Subject })
}

// newSection begins with the coarsest of the old sections' designs, since nothing can make them finer.
func (j *job) newSection(number int) *section {
	first := j.files[0].recipe.parts[number]
	s := &section{job: j, number: number, design: index.Design{Subject: first.Subject, Name: first.Name, Repeated: first.Repeated}}
	for _, files := range j.stretches() {
		if in := s.in(j.sourceOf(files.first)); in != nil {
			s.design.Cut, s.design.Grain = index.Coarser(in.Textual(), s.design.Cut, in.Cut), max(s.design.Grain, in.Grain)
		} else if first.Kind == index.Trigrams {
			s.design.Grain = max(s.design.Grain, j.firstGrain(files, number))
		}
	}
	s.starts = j.startsAt(s.design.Grain)
	return s
}

// firstGrain guesses, from a few of the files, the finest grain at which trigrams could be small enough.
func (j *job) firstGrain(files stretch, number int) int {
	const samples, unitBytes = 4, 3 << 10
	var rows, size int64
	for _, part := range j.cut(files, samples) {
		if data, err := j.open(part.first); err == nil { // reading it will say why not
			rows, size = rows+data.Footer.Rows(), size+storedSize(data.Footer, j.files[part.first].recipe.parts[number].leaves())
			_ = data.Release()
		}
	}
	all := lists.Sum(j.members[files.first:files.end], func(m *index.Member) int64 { return m.Rows })
	if float64(all)*float64(size)/float64(rows+1) < leastBudget { // small enough to point at rows
		return 0
	}
	return min(mostGrain, bits.Len64(uint64(unitBytes*rows/(size+1)/2)))
}

const mostGrain = 24

// startsAt returns each member's first unit at some grain, and then the number of units.
func (j *job) startsAt(grain int) []int64 {
	starts := make([]int64, 1, len(j.members)+1)
	for i, m := range j.members {
		starts = append(starts, starts[i]+index.Units(m.Rows, grain))
	}
	return starts
}

func (s *section) close() {
	for _, r := range s.runs {
		r.held.Close()
	}
	if s.draft != nil {
		s.draft.Close()
	}
}

// newRuns adds the runs of the files from some position on.
func (s *section) newRuns(first int) *runs {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, &runs{first: first})
	return s.runs[len(s.runs)-1]
}

func (s *section) addColumnBytes(size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.design.ColumnBytes += size
}

func (s *section) noteColumn(data *source.File, p *part) {
	s.addColumnBytes(storedSize(data.Footer, p.leaves()))
}

// takeOver makes a run of what an old section has of some files. The keys of its other files are left behind.
func (s *section) takeOver(old *stored, in *index.Section, files stretch) error {
	defer s.tally.advance(gatherShare*float64(sizeOf(s.files[files.first:files.end]))/float64(len(s.sections)), 0)
	if files.end-files.first == len(s.files) && len(s.files) == old.Files {
		s.whole = new(old.Part(in))
		return nil
	}
	var moves []move
	var rows int64
	for i := files.first; i < files.end; i++ {
		m := s.files[i].source.member
		start := m.Start(in)
		moves, rows = append(moves, move{start, start + index.Units(m.Rows, in.Grain), s.starts[i]}), rows+m.Rows
	}
	s.addColumnBytes(int64(float64(in.ColumnBytes) * float64(rows) / float64(max(1, old.Rows))))
	to, renumber := s.newRuns(files.first), newRenumbering(moves, s.design.Grain-in.Grain)
	to.held.InMemory = 256 << 10
	err := old.Walk(in, func(key []byte, units []uint32) error {
		if units = renumber.apply(units); len(units) > 0 {
			to.add(key, units)
		}
		return to.err
	})
	return cmp.Or(err, to.endRun())
}

// leastBudget is the size within which any section is small enough.
const leastBudget = 32 << 10

// finish merges the runs. A section that comes out too large is made again with less in it. overhead is what the segment takes besides.
func (s *section) finish(overhead int64) (index.Part, error) {
	size := float64(sizeOf(s.files)) * (1 - gatherShare) / float64(len(s.sections))
	defer s.tally.advance(size, 0)
	if s.whole != nil {
		return *s.whole, nil
	}
	slices.SortFunc(s.runs, func(a, b *runs) int { return a.first - b.first })
	budget, write := s.design.ColumnBytes, s.writeValues
	if s.design.Kind == index.Trigrams {
		budget, write = budget/3, s.writeTrigrams
	}
	budget = max(budget*63/64-overhead, budget/2, leastBudget)
	if err := write(budget); err != nil {
		return index.Part{}, err
	}
	return s.draft.Part(), nil
}

// writeKeys begins a new draft, and gives it all the keys.
func (s *section) writeKeys(design index.Design) (*index.TreeWriter, error) {
	if s.draft != nil {
		s.draft.Close()
	}
	s.draft = index.NewDraft(design)
	starts := s.startsAt(design.Grain)
	var moves []move
	for i := range s.members {
		moves = append(moves, move{s.starts[i], s.starts[i+1], starts[i]})
	}
	m := merger{design: design, to: s.draft.NewTree(starts[len(s.members)])}
	if design.Grain > s.design.Grain {
		m.renumber = newRenumbering(moves, design.Grain-s.design.Grain)
	}
	return m.to, m.merge(s.runs, s.memory/4, func() error { return cmp.Or(s.Env.Ctx.Err(), s.draft.Err()) })
}

// writeTrigrams makes the units larger until they fit the budget, or each is a whole file.
func (s *section) writeTrigrams(budget int64) error {
	longest := slices.MaxFunc(s.members, func(a, b *index.Member) int { return cmp.Compare(a.Rows, b.Rows) }).Rows
	for design := s.design; ; {
		tree, err := s.writeKeys(design)
		if err != nil {
			return err
		}
		_, size, _ := tree.EndKeys()
		if size <= budget || index.Units(longest, design.Grain) <= 1 || design.Grain >= mostGrain {
			return tree.End()
		}
		// Doubling the units at best halves the size.
		design.Grain = min(mostGrain, design.Grain+bits.Len64(uint64((size-1)/budget)))
	}
}

// valuesDraft is the keys of a section of values, as they came out under one design.
type valuesDraft struct {
	index.Design
	tree    *index.TreeWriter
	binKeys []int64
	// size is without the bins' slices, and sliced with them.
	size, sliced int64
}

func (s *section) draftValues(design index.Design) (d valuesDraft, err error) {
	d.Design = design
	if d.tree, err = s.writeKeys(design); err == nil {
		d.binKeys, d.size, d.sliced = d.tree.EndKeys()
	}
	return d, err
}

// writeValues keeps within the budget by leaving out the bins, then by cutting the keys, and last by a coarser grain.
func (s *section) writeValues(budget int64) error {
	d, err := s.draftValues(s.design)
	if err != nil {
		return err
	}
	cut, saving := d.tree.SafeCut(index.UsualBits)
	deepest, _ := d.tree.SafeCut(index.FewestBits)
	if d.size > budget && d.Cut == 0 && 2*saving >= d.size-budget {
		d.Cut = cut
		d, err = s.draftValues(d.Design)
	}
	if err == nil && d.size > budget && s.holdsKeys(d.tree) {
		d, err = s.coarsen(d, budget)
		if err == nil && d.size > budget && s.design.Cut == 0 && !d.Textual() && deepest > d.Cut {
			d, err = s.cutDeeper(d, deepest, budget)
		}
	}
	if err == nil && d.binKeys != nil && (d.sliced <= budget || d.size > budget) {
		err = s.writeBins(d.tree, d.binKeys, d.Cut)
	}
	if err != nil {
		return err
	}
	return d.tree.End()
}

// cutDeeper is the last resort for numbers. If even that does not fit the budget, it changes nothing.
func (s *section) cutDeeper(fine valuesDraft, cut int, budget int64) (valuesDraft, error) {
	design := fine.Design
	design.Cut = cut
	d, err := s.draftValues(design)
	if err == nil {
		d, err = s.coarsen(d, budget)
	}
	if err == nil && d.size > budget {
		return s.draftValues(fine.Design)
	}
	return d, err
}

// holdsKeys reports whether values seldom repeat within a file. The other columns hold categories, which
// are searched to count them or to combine them, and an index of those is of no use unless it is exact.
func (s *section) holdsKeys(tree *index.TreeWriter) bool {
	const mostInFile, mostInAll = 8, 256
	keys, units := tree.Count()
	return units <= keys*min(mostInFile*int64(len(s.files)), mostInAll)
}

// coarsen makes the units larger until they fit the budget. Each doubling saves a bit for each. If no grain would do, it changes nothing.
func (s *section) coarsen(fine valuesDraft, budget int64) (d valuesDraft, err error) {
	const coarsest = 10 // so that a unit lies in one page, or two
	for d = fine; err == nil && d.size > budget; {
		_, units := d.tree.Count()
		d.Grain += 1 + int(8*(d.size-budget)/(units+1))
		if d.Grain <= coarsest {
			d, err = s.draftValues(d.Design)
		} else if d.tree != fine.tree {
			return s.draftValues(fine.Design)
		} else {
			return fine, nil
		}
	}
	return d, err
}
