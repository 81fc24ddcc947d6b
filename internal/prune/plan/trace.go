package plan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
)

// Trace gathers what each stage did with each conjunct as it was written.
// Its methods do nothing on nil, and are safe for concurrent use.
type Trace struct {
	mu    sync.Mutex
	terms []termTrace
	// Files holds the row groups planned in each file, in no order.
	Files map[string][]GroupReport
	// Sizes has each file that was opened, and held is the weight of their footers.
	Sizes map[string]*OpenedFile
	held  int
	Pages metrics.PageLog
	// PathsPruned counts the folders and files that their names ruled out.
	PathsPruned atomic.Int64
}

type termTrace struct {
	stages [stageCount]stageTrace
	// These count the surviving row groups in which the conjunct was tested row
	// by row, those in which an index answered all or part of it, and the rest.
	scanned, indexed, settled int
	choices                   indexTrace
	// late counts the sets of files in which the conjunct was tested after a merge or a cast.
	late    int
	notes   []string
	remains Remains
}

type stageTrace struct {
	pruned, proven int
	rowsDropped    int64
	reasons        map[string]int
	// units counts the parts of a table that the stage ruled out, by their name, such as "manifest".
	units     map[string]int
	unitCount int
	// declined says why a table did without some of the stage.
	declined string
}

// NewTrace returns a trace for a filter of so many conjuncts.
func NewTrace(terms int) *Trace {
	return &Trace{terms: make([]termTrace, terms), Files: map[string][]GroupReport{}, Sizes: map[string]*OpenedFile{}}
}

// Reset forgets all that was gathered, for a scan that begins again. No one else may be using the trace.
func (t *Trace) Reset() {
	if t != nil {
		*t = Trace{terms: make([]termTrace, len(t.terms)), Files: map[string][]GroupReport{}, Sizes: map[string]*OpenedFile{}}
	}
}

func (t *Trace) update(c *predicate.Conjunct, stage Stage, change func(*stageTrace)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, source := range c.Sources {
		change(&t.terms[source].stages[stage])
	}
}

// Noter returns what hears how each written conjunct's expressions are bound, or nil.
func (t *Trace) Noter() func(term int, note string) {
	if t == nil {
		return nil
	}
	return func(term int, note string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if notes := &t.terms[term].notes; !slices.Contains(*notes, note) {
			*notes = append(*notes, note)
		}
	}
}

func (t *Trace) note(step *Step, stage Stage, reason string) {
	if t == nil || reason == "" {
		return
	}
	t.update(&step.Conjunct, stage, func(s *stageTrace) {
		if s.reasons == nil {
			s.reasons = map[string]int{}
		}
		s.reasons[reason]++
	})
}

// judged records what a stage left of a step.
func (t *Trace) judged(step *Step, stage Stage, left predicate.Op) {
	switch {
	case t == nil:
	case left == predicate.False:
		t.update(&step.Conjunct, stage, func(s *stageTrace) { s.pruned++ })
	case left == predicate.True:
		t.update(&step.Conjunct, stage, func(s *stageTrace) { s.proven++ })
	case stage != Partition && (left == predicate.Columns || left == predicate.Lacks || left == predicate.Computed):
		t.note(step, stage, "metadata cannot settle a condition of this kind")
	}
}

func (t *Trace) dropped(step *Step, rows int64) {
	if t != nil {
		t.update(&step.Conjunct, PageIndex, func(s *stageTrace) { s.rowsDropped += rows })
		t.judged(step, PageIndex, step.Node.Op)
	}
}

func (t *Trace) remembered(g *Group) {
	for i := range g.Steps {
		t.judged(&g.Steps[i], ConditionCache, predicate.True)
	}
}

// PrunedPath records that a conjunct ruled out a folder or a file by its path.
func (t *Trace) PrunedPath(c predicate.Conjunct) {
	if t != nil {
		t.PathsPruned.Add(1)
		t.judged(&Step{Conjunct: c}, Partition, predicate.False)
	}
}

// PrunedUnit records that a conjunct ruled out a part of a table, such as a "manifest".
func (t *Trace) PrunedUnit(c *predicate.Conjunct, stage Stage, unit string) {
	t.prunedUnits(c, stage, unit, 1)
}

func (t *Trace) prunedUnits(c *predicate.Conjunct, stage Stage, unit string, n int) {
	if t == nil || n == 0 {
		return
	}
	t.update(c, stage, func(s *stageTrace) {
		if s.units == nil {
			s.units = map[string]int{}
		}
		s.units[unit] += n
		s.unitCount += n
	})
}

// Declined records why a table did not use a stage for a conjunct, as it would have.
func (t *Trace) Declined(c *predicate.Conjunct, stage Stage, why string) {
	if t != nil {
		t.update(c, stage, func(s *stageTrace) { s.declined = why })
	}
}

// Retract forgets what some stages did, before a table runs them again.
func (t *Trace) Retract(stages ...Stage) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.terms {
		for _, stage := range stages {
			t.terms[i].stages[stage] = stageTrace{}
		}
	}
}

// TestedLate records that a conjunct, as it was written, has to wait for a merge or a cast.
func (t *Trace) TestedLate(term int) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.terms[term].late++
	}
}

func (t *Trace) survived(g *Group) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	scanned := make([]bool, len(t.terms))
	for _, step := range g.Steps {
		for _, source := range step.Sources {
			scanned[source] = scanned[source] || !step.verifies
		}
	}
	for i := range t.terms {
		indexed := slices.Contains(g.indexed, i)
		if indexed {
			t.terms[i].indexed++
		}
		if scanned[i] {
			t.terms[i].scanned++
		} else if !indexed {
			t.terms[i].settled++
		}
	}
}

// Planned records a row group's final plan.
func (t *Trace) Planned(path string, g *Group, rows int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Files[path] = append(t.Files[path], GroupReport{g.Index, g.Outcome, rows, g.Rows.Count()})
}

// GroupReport is what became of a row group.
type GroupReport struct {
	Index            int
	Outcome          Outcome
	Rows, Candidates int64
}
