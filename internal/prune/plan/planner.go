package plan

import (
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/read/column"
)

// Planner plans the files of one scan that share a schema. It is safe for concurrent use.
type Planner struct {
	Disabled  Stages
	Conjuncts []predicate.Conjunct
	// Outputs are the stored columns that matching rows need.
	Outputs []*parquet.Leaf
	// Trace gathers reasons for explain; nil when no one asked.
	Trace *Trace
	// Indexes is nil when none are to be used.
	Indexes *Indexes
	// Keyed, unless nil, is the filter's KeyedBinder.
	Keyed func() []predicate.Conjunct
	// Limit, if above 0, is how many rows end the scan.
	Limit int64

	blooms pruneRate
	reach  reach

	identifyOnce sync.Once
	identity     cache.ID
}

// judge gives a stage's verdict on one test, and if that is Unknown, the reason.
type judge func(step *Step, test *predicate.Test) (predicate.Verdict, string)

// narrow puts each step to the prover, and returns those that are left. It
// reports false if no row can match. steps itself is not changed.
func (p *Planner) narrow(steps []Step, stage Stage, judge judge) ([]Step, bool) {
	rest, copied := steps, false
	for i := range steps {
		simpler := steps[i].Node.Simplify(func(test *predicate.Test) predicate.Verdict {
			verdict, reason := judge(&steps[i], test)
			if verdict == predicate.Unknown {
				p.Trace.note(&steps[i], stage, reason)
			}
			return verdict
		})
		step := steps[i] // only now, since judge may have set its Share
		step.Node = simpler
		p.Trace.judged(&step, stage, step.Node.Op)
		if step.Node.Op == predicate.False {
			return nil, false
		}
		if !copied && step.Node != steps[i].Node {
			rest, copied = slices.Clone(steps[:i]), true
		}
		if copied && step.Node.Op != predicate.True {
			rest = append(rest, step)
		}
	}
	return unlessQuiet(rest), true
}

// unlessQuiet drops the checks, if they are all that is left and no expression has failed on the way there.
func unlessQuiet(steps []Step) []Step {
	if slices.ContainsFunc(steps, func(step Step) bool { return !step.Node.Quiet() }) {
		return steps
	}
	return nil
}

// apply runs one stage on a group, unless it is disabled or there is nothing left to prove.
func (p *Planner) apply(g *Group, stage Stage, judge judge) {
	if len(g.Steps) == 0 || p.Disabled.Has(stage) {
		return
	}
	var possible bool
	if g.Steps, possible = p.narrow(g.Steps, stage, judge); !possible {
		g.prune(stage)
	}
}

// evidence runs, on one row group, the stages that read from the file. Its first failure ends it.
type evidence struct {
	*Planner
	group *column.Group
	plan  *Group
	err   error
	// misled says that statistics decided a test, and the column's page index contradicts them.
	misled bool

	fileIndex *fileIndex
	indexed   bool // the index has had its turn
	// deferred are the tests whose dictionaries wait for their indexes.
	deferred        []*predicate.Test
	runningDeferred bool // the deferred tests are being run
}

// chunk returns the stored column that a test reads, or nil and the reason why not.
func (e *evidence) chunk(test *predicate.Test) (*column.Chunk, string) {
	if test.Field.Virtual() || e.err != nil {
		return nil, "the column is not stored in the file"
	}
	var c *column.Chunk
	c, e.err = e.group.Chunk(test.Field.Leaf)
	return c, ""
}

// eachTest visits what is left of the filter.
func (e *evidence) eachTest(visit func(*column.Chunk, *predicate.Test)) {
	for _, step := range e.plan.Steps {
		step.Node.Simplify(func(test *predicate.Test) predicate.Verdict {
			if c, _ := e.chunk(test); c != nil {
				visit(c, test)
			}
			return predicate.Unknown
		})
	}
}

// eachChunk visits the readable chunks that are still to be tested, and then those that are output. One may come twice.
func (e *evidence) eachChunk(visit func(*column.Chunk)) {
	ofLeaf := func(leaf *parquet.Leaf) {
		if leaf.Virtual() {
			return
		}
		if c, err := e.group.Chunk(leaf); err == nil {
			visit(c)
		}
	}
	for _, step := range e.plan.Steps {
		step.Node.Leaves(ofLeaf)
	}
	for _, leaf := range e.Outputs {
		ofLeaf(leaf)
	}
}

// lacks reports whether has is false for every tested chunk, so that a stage can be passed
// over. With a Trace it is always false, since the stage must run to give its reasons.
func (e *evidence) lacks(has func(*column.Chunk) bool) bool {
	found := e.Trace != nil
	for i := 0; i < len(e.plan.Steps) && !found; i++ {
		e.plan.Steps[i].Node.Simplify(func(test *predicate.Test) predicate.Verdict {
			if c, _ := e.chunk(test); c != nil {
				found = found || has(c)
			}
			return predicate.Unknown
		})
	}
	return !found
}

func (e *evidence) fetch(wanted []parquet.Extent) {
	if e.err == nil {
		e.err = e.group.Fetched.Fetch(e.group, wanted)
	}
}

// Narrow runs, on a group that statistics have left, the stages that read from
// the file: cheapest evidence first. On a remote store each asks in one wave.
func (p *Planner) Narrow(group *column.Group, g *Group) error {
	if len(g.Steps) > 0 && !p.Disabled.Has(ConditionCache) {
		if rows, ok := cache.Get[selection.Selection](group.File.Cache, p.conditionKey(group)); ok {
			p.Trace.remembered(g)
			g.Rows, g.Steps = rows, nil
			if len(rows) == 0 {
				g.prune(ConditionCache)
			}
		}
	}
	e, live := evidence{Planner: p, group: group, plan: g}, g.Rows
	p.reach.entered.Add(1)
	if len(g.Steps) > 0 && p.Indexes != nil && p.Indexes.of(group.File).hit != nil {
		// The index's answer is at hand, and if it leaves few rows, other evidence would cost more than they do.
		// Nor may other evidence judge a step that holds only for the rows which the index is not sure of.
		e.indexes()
		partial := slices.ContainsFunc(g.Steps, func(step Step) bool { return len(step.Sure) > 0 })
		if e.err != nil || partial || g.Rows.Count() <= group.Rows/8 {
			g.Steps = unlessQuiet(g.Steps)
			e.placePages()
			return e.err
		}
	}
	for _, stage := range [...]func(*evidence){
		(*evidence).confirmBounds, (*evidence).bloomFilters, (*evidence).dictionaries, (*evidence).pageIndexes,
		(*evidence).indexes, (*evidence).deferredDictionaries,
	} {
		if len(g.Steps) == 0 {
			break
		}
		stage(&e)
		if e.err != nil {
			return e.err
		}
		g.Steps = unlessQuiet(g.Steps)
	}
	if e.misled {
		p.Reopen(g, live)
	}
	e.placePages()
	return e.err
}

// Decided reports whether metadata has taken the place of some test of a column, for any of a group's rows.
func (p *Planner) Decided(g *Group, leaf *parquet.Leaf) bool {
	tests := func(n *predicate.Node) (count int) {
		n.Leaves(func(each *parquet.Leaf) {
			if each == leaf {
				count++
			}
		})
		return count
	}
	decided := 0
	for _, c := range p.Conjuncts {
		decided += tests(c.Node)
	}
	for _, step := range g.Steps {
		if len(step.Sure) == 0 && step.ID < len(p.Conjuncts) {
			decided -= tests(step.Node)
		}
	}
	return decided > 0
}

// Reopen takes back all that metadata has proven of a group, so that its live rows meet the whole filter.
func (p *Planner) Reopen(g *Group, live selection.Selection) {
	*g = Group{Index: g.Index, FirstRow: g.FirstRow, Peers: g.Peers, Outcome: metrics.GroupsRead, Rows: live, Doubted: true}
	for _, c := range p.Conjuncts {
		if c.Node.Op != predicate.True {
			g.Steps = append(g.Steps, Step{Conjunct: c})
		}
	}
}

// Settle gives a group that has survived its outcome.
func (p *Planner) Settle(g *Group) {
	if len(g.Rows) > 0 {
		g.Outcome = metrics.GroupsRead
		if len(g.Steps) == 0 && len(p.Outputs) == 0 {
			g.Outcome = metrics.GroupsAnsweredMetadata
		}
		p.Trace.survived(g)
	}
}

// conditionKey includes the disabled stages, since one may have been switched
// off because its metadata is false.
func (p *Planner) conditionKey(group *column.Group) cache.Key {
	p.identifyOnce.Do(func() {
		p.identity = cache.Digest(predicate.AppendIdentity([]byte{byte(p.Disabled), byte(p.Disabled >> 8)}, p.Conjuncts))
	})
	key := group.File.Key(cache.Condition, int64(group.Index))
	key.Filter = p.identity
	for i, word := range group.File.CacheSalt {
		key.Filter[i] ^= word
	}
	return key
}

// Remember stores the rows of a group that the whole filter passed.
func (p *Planner) Remember(group *column.Group, rows selection.Selection) {
	group.File.Keep(p.conditionKey(group), rows, rows.Weight())
}
