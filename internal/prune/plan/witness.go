package plan

import (
	"slices"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// Remains describes the row groups in which a written conjunct was left to test row by row.
type Remains struct {
	Groups int
	Rows   int64
	// RuledOut estimates the rows that the conjunct pruned, in those row groups and in others.
	RuledOut int64
	// Merged counts the sets of files in which the conjunct had to wait for a merge or a cast.
	Merged int
	// ButForNaN counts the row groups that would be pruned if their uncounted NaNs were none.
	ButForNaN int
	// PagesButForNaN says that some pages would be pruned on the same terms.
	PagesButForNaN bool
	// Run is nil unless rows were tested.
	Run     *Run
	Columns []*ColumnRemains
	// Expression is set if the conjunct is one test of an expression, for which it stands as for a column. It has only what concerns indexes.
	Expression *ColumnRemains

	runs map[int]*Run // by bound conjunct
}

// Run is what testing rows found.
type Run struct {
	Tested, Passed int64
	matched        map[cache.Key]bool // by row group
}

// Groups returns the number of row groups whose rows were tested, and the number in which a row passed.
func (r *Run) Groups() (tested, matched int) {
	for _, passed := range r.matched {
		if passed {
			matched++
		}
	}
	return len(r.matched), matched
}

// ColumnRemains counts, among the row groups of a Remains, those in which a column lacks each means of pruning.
type ColumnRemains struct {
	// Name is as a filter writes it.
	Name string
	// InVariant says that it is a shredded path, which cannot have an index.
	InVariant bool
	// Test is one of the conjunct's tests on the column.
	Test   *predicate.Test
	Groups int
	Spread parquet.Spread
	// Untrusted counts the groups whose bounds cannot be used, and Uncounted those with no count of nulls.
	Untrusted, Uncounted int
	FellBack             int
	// NoMembership counts the groups with neither a complete dictionary nor a bloom filter.
	NoMembership int
	// NoPageIndex counts the groups without a column index, except those known to have a single page.
	NoPageIndex int
	// Index is the kind of index that suits the test. Indexed counts the groups that have one, Unindexed
	// those that lack one and would use it, and Ignored those of the Unindexed whose segment is unfit.
	Index                       index.Kind
	Indexed, Unindexed, Ignored int
	// Homeless says that some file's store cannot hold an index. Folder is where a local table's would go.
	Homeless bool
	Folder   string

	uncountedNaNs int
}

// Tested records that so many of a row group's rows were put to a step, and how many passed.
func (t *Trace) Tested(step *Step, file *source.File, group, tested, passed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := file.Key(cache.Condition, int64(group))
	for _, term := range slices.Compact(slices.Clone(step.Sources)) {
		r := &t.terms[term].remains
		if r.runs == nil {
			r.runs = map[int]*Run{}
		}
		run := r.runs[step.ID]
		if run == nil {
			run = &Run{matched: map[cache.Key]bool{}}
			r.runs[step.ID] = run
		}
		run.Tested, run.Passed = run.Tested+int64(tested), run.Passed+int64(passed)
		run.matched[key] = run.matched[key] || passed > 0
	}
}

// Witness notes, for the Trace, what a row group lacks that could have settled
// its steps. names has the file's fields under the names that the filter knows.
func (p *Planner) Witness(file *source.File, names *schema.Schema, g *Group) {
	t := p.Trace
	t.mu.Lock()
	defer t.mu.Unlock()
	counted := map[any]bool{} // several steps may stand for one term, and several tests for one column
	once := func(what any) bool {
		defer func() { counted[what] = true }()
		return !counted[what]
	}
	for i := range g.Steps {
		step := &g.Steps[i]
		if step.verifies {
			continue
		}
		servable := indexServes(step.Node)
		for _, term := range step.Sources {
			r := &t.terms[term].remains
			if once(term) {
				r.Groups, r.Rows = r.Groups+1, r.Rows+g.Rows.Count()
				p.witnessExpression(r, term, file)
			}
			if !p.Disabled.Has(Statistics) && prunedButForNaN(file.Footer, g.Index, step.Node) && once(r) {
				r.ButForNaN++
			}
			step.Node.Simplify(func(test *predicate.Test) predicate.Verdict {
				if c := r.column(names, test); c != nil && once(c) {
					c.addMetadata(file.Footer, g.Index, test)
					if slices.Contains(servable, test) {
						c.addIndex(p.Indexes, file, test, "")
					}
				}
				return predicate.Unknown
			})
		}
	}
}

func (p *Planner) witnessExpression(r *Remains, term int, file *source.File) {
	if p.Keyed == nil {
		return
	}
	if c := lists.Find(p.Keyed(), func(c predicate.Conjunct) bool { return c.Sources[0] == term }); c.Node != nil && indexable(c.Node) && c.Node.Op == predicate.Keyed {
		if r.Expression == nil {
			r.Expression = &ColumnRemains{Name: c.Node.Written.String(), Test: c.Node.Test}
		}
		r.Expression.addIndex(p.Indexes, file, c.Node.Test, c.Node.Expression)
	}
}

// column returns the record of a test's column, or nil if no file stores that.
func (r *Remains) column(names *schema.Schema, test *predicate.Test) *ColumnRemains {
	const mostColumns = 8
	path := schema.PathTo(names.Fields, test.Field.Leaf)
	if path == nil || test.Field.Virtual() {
		return nil
	}
	trail, err := names.Find(path)
	inVariant := err == nil && trail[len(trail)-1].Variant != nil
	if inVariant {
		keys, shredded := trail[len(trail)-1].Variant.Root.KeysTo(test.Field.Leaf)
		if !shredded {
			return nil
		}
		path = append(path, keys...)
	}
	name := filter.Column{Path: path}.String()
	if i := slices.IndexFunc(r.Columns, func(c *ColumnRemains) bool { return c.Name == name }); i >= 0 {
		return r.Columns[i]
	} else if len(r.Columns) == mostColumns {
		return nil
	}
	r.Columns = append(r.Columns, &ColumnRemains{Name: name, Test: test, InVariant: inVariant})
	return r.Columns[len(r.Columns)-1]
}

func (c *ColumnRemains) addMetadata(footer *parquet.Footer, group int, test *predicate.Test) {
	leaf := test.Field.Leaf
	chunk, err := footer.Chunk(group, leaf)
	if err != nil {
		return
	}
	s := footer.GroupSummary(group, leaf).Confirmed()
	c.Spread.Add(leaf, s)
	for count, holds := range map[*int]bool{
		&c.uncountedNaNs: leaf.Domain.Float() && !chunk.CountsNaNs(),
		&c.Groups:        true,
		&c.Untrusted:     chunk.StatesBounds() && !s.Has(parquet.HasMin|parquet.HasMax),
		&c.Uncounted:     chunk.Nulls() < 0,
		&c.FellBack:      chunk.Coding == parquet.PartlyCoded,
		&c.NoMembership:  chunk.Coding < parquet.PerhapsCoded && chunk.Bloom.Offset == 0,
		&c.NoPageIndex:   chunk.ColumnIndex.Length == 0 && chunk.DataPages != 1,
	} {
		if holds {
			*count++
		}
	}
}

func (c *ColumnRemains) addIndex(ix *Indexes, file *source.File, test *predicate.Test, expression string) {
	c.Index = index.Values
	if test.IsPattern() && index.CountTrigrams(test) > 0 {
		c.Index = index.Trigrams
	}
	if ix == nil || source.Stamp(file.Store(), file.Object) == "" { // no index could be told to be fresh
		return
	}
	switch x := ix.of(file); {
	case !x.opened.Load(): // looking for one would not pay
	case x.ignored || x.segmentIndex != nil && x.failed():
		c.Unindexed, c.Ignored = c.Unindexed+1, c.Ignored+1
	case x.usable() && x.Section(index.SubjectOf(c.Index, test.Field.Leaf, expression)) != nil:
		c.Indexed++
	default:
		c.Unindexed++
		c.Homeless = c.Homeless || !ix.Finder.Home.Holds(file.Store())
		if table := ix.Finder.Home.Table; table != "" {
			if place := ix.Finder.Home.Within(file.Store(), index.RealFolder(file.Store(), table)); place.Store == storage.Local {
				c.Folder = place.Path
			}
		}
	}
}

// indexServes returns the tests whose indexes would narrow the rows of n. Under an OR that takes them all.
func indexServes(n *predicate.Node) (tests []*predicate.Test) {
	if indexable(n) && (n.List == nil || !n.Implied && n.List.Children[0].Shape == schema.Primitive) {
		return []*predicate.Test{n.Test}
	}
	for _, child := range n.Children {
		served := indexServes(child)
		if served == nil && n.Op == predicate.Or {
			return nil
		}
		tests = append(tests, served...)
	}
	return tests
}

// prunedButForNaN reports whether statistics would refute n, had the writer
// counted no NaN where it did not count them.
func prunedButForNaN(footer *parquet.Footer, group int, n *predicate.Node) bool {
	return n.Simplify(func(test *predicate.Test) predicate.Verdict {
		leaf := test.Field.Leaf
		if leaf.Virtual() || !leaf.Domain.Float() {
			return predicate.Unknown
		}
		s := footer.GroupSummary(group, leaf).Confirmed()
		if chunk, err := footer.Chunk(group, leaf); err != nil || chunk.CountsNaNs() || test.Prove(s, predicate.Unknown) != predicate.Unknown {
			return predicate.Unknown
		}
		s.Facts |= parquet.NoNaN
		return test.Prove(s, predicate.Unknown)
	}).Op == predicate.False
}

// Remains returns what was left of a conjunct, once the scan has ended.
func (t *Trace) Remains(term int) *Remains {
	tt := &t.terms[term]
	r := tt.remains
	r.Merged = tt.late
	r.PagesButForNaN = tt.stages[PageIndex].reasons[nanMayMatch()] > 0 &&
		slices.ContainsFunc(r.Columns, func(c *ColumnRemains) bool { return c.uncountedNaNs > 0 })
	usualRows := r.Rows / int64(max(1, r.Groups))
	for i := range tt.stages {
		s := &tt.stages[i]
		r.RuledOut += s.rowsDropped + int64(s.pruned+s.unitCount)*usualRows
	}
	for _, run := range r.runs {
		if r.Run == nil || float64(run.Passed)*float64(r.Run.Tested) < float64(r.Run.Passed)*float64(run.Tested) {
			r.Run = run
		}
	}
	return &r
}
