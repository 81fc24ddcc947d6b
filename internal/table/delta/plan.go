package delta

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/lake"
	"github.com/winnow/winnow/storage"
)

// snapshot plans one scan.
type snapshot struct {
	*state
	*lake.Reader
	table  *Table
	filter *predicate.Filter
	// engine is the schema's, less the parts of nested columns that are not wanted.
	engine *schema.Schema
	// stores hold the files outside the table, by scheme.
	stores map[string]storage.Store
	// groups narrows the files of a split, by action.
	groups []*table.GroupRange
}

func (t *Table) newSnapshot(env *table.Env, of *state, scope table.Scope) *snapshot {
	s := &snapshot{
		state: of, Reader: &lake.Reader{Env: env, Scope: of.scope}, table: t, filter: scope.Filter,
		engine: of.schema.engine, stores: map[string]storage.Store{},
	}
	if scope.Parts != nil {
		s.engine = s.engine.Prune(scope.Parts)
	}
	return s
}

func (s *snapshot) Schema() *schema.Schema { return s.engine }
func (s *snapshot) Close() error           { return nil }

func (s *snapshot) Sample() (string, *schema.Schema) {
	return storage.Redact(s.table.root.Path), s.engine
}

// planner puts what the log says to the prover. It is safe for concurrent use.
type planner struct {
	*snapshot
	table.Request
	lake.Pruner
	set *liveSet
	// refuters has, for each partition, a conjunct that rules it out, or nil.
	refuters []*predicate.Conjunct
	// columns are those whose statistics are wanted, and slots their places there by leaf index.
	columns []*plainColumn
	slots   []int
	// tests says that statistics may rule a file out, and counts that they may spare reading one.
	tests, counts bool
	// hits has what an index knows of the files that it left.
	hits map[hitKey]*plan.Hit
}

// chosenFile is a file that a scan must read or count.
type chosenFile struct {
	action
	at        liveFile
	records   int64
	passes    bool
	summaries []parquet.Summary
	hit       *plan.Hit
}

// Plan implements table.Snapshot.
func (s *snapshot) Plan(request table.Request) (*table.Plan, error) {
	var p *planner
	var chosen []chosenFile
	err := s.despiteCleaning(func() (err error) {
		if p, err = s.newPlanner(request); err == nil {
			chosen, err = p.chooseAll()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.Env.Metrics.Add(metrics.ManifestsTotal, int64(p.set.logFiles))
	s.Env.Metrics.Add(metrics.FilesTotal, int64(p.set.files))
	planned := &table.Plan{
		Units: make([]table.Unit, len(chosen)), Pin: s.pin,
		Ticket: func(unit int) (json.RawMessage, error) { return chosen[unit].ticket() },
	}
	for i := range chosen {
		if planned.Units[i], err = p.unit(&chosen[i]); err != nil {
			return nil, s.table.root.Blame(err)
		}
	}
	return planned, nil
}

func (s *snapshot) newPlanner(request table.Request) (p *planner, err error) {
	p = &planner{snapshot: s, Request: request, Pruner: lake.Pruner{Trace: s.Env.Trace}}
	if s.filter != nil {
		if p.Conjuncts, err = s.filter.Bind(&schema.View{Table: s.engine, File: s.engine}); err != nil {
			return nil, err
		}
	}
	if p.set, err = s.liveFiles(); err != nil {
		return nil, s.table.root.Blame(err)
	}
	p.refuters = make([]*predicate.Conjunct, len(p.set.partitions))
	if len(p.Conjuncts) > 0 && !s.Env.Disabled.Has(plan.Partition) {
		at := &position{planner: p}
		for at.partition = 1; int(at.partition) < len(p.refuters); at.partition++ {
			p.refuters[at.partition] = p.Refuter(at.summary)
		}
	}
	if s.Env.Disabled.Has(plan.Statistics) {
		p.Bounded = nil
		return p, nil
	}
	p.slots = slices.Repeat([]int{-1}, len(s.schema.columns))
	for _, c := range p.Conjuncts {
		c.Node.Leaves(p.want)
	}
	p.tests, p.counts = len(p.columns) > 0, s.filter != nil && len(p.Columns) == 0
	for _, f := range p.Bounded {
		if f.Shape == schema.Primitive {
			p.want(f.Leaf)
		}
	}
	return p, nil
}

// want asks for a leaf's statistics, if it may have any.
func (p *planner) want(leaf *parquet.Leaf) {
	if i := leaf.Index; i >= 0 && i < len(p.slots) && p.slots[i] < 0 {
		p.slots[i], p.columns = len(p.columns), append(p.columns, p.schema.columns[i])
	}
}

// position is the file that the prover is asked about, or with no statistics its partition.
type position struct {
	*planner
	liveFile
	// more counts the following files of the partition that the question covers too.
	more int32
	statistics
}

func (at *position) summary(leaf *parquet.Leaf) parquet.Summary {
	if i := leaf.Index; i >= 0 && i < len(at.slots) && at.slots[i] >= 0 && at.summaries != nil {
		return at.summaries[at.slots[i]].over(int(at.action), int(at.action+at.more+1))
	}
	if k := schema.ConstantIndex(leaf); k >= 0 && !at.Env.Disabled.Has(plan.Partition) {
		return leaf.SummaryOf(at.set.partitions[at.partition][k])
	}
	return parquet.Summary{}
}

// choice is the files of a run that may hold a match.
type choice struct {
	run
	statistics
	// located says that an index has found matches in each, so statistics would rule out none.
	located bool
}

func (p *planner) chooseAll() (chosen []chosenFile, err error) {
	runs := lists.Map(p.set.runs, p.byPartition)
	// A key is found sooner in an index than the statistics are parsed. Beside other conditions, those may leave little to look up.
	indexFirst := len(p.columns) <= 1
	if indexFirst {
		p.sift(runs)
	}
	if err := p.Env.Each(len(runs), p.table.root.Store, func(i int) error { return p.byStatistics(&runs[i]) }); err != nil {
		return nil, err
	}
	if !indexFirst {
		p.sift(runs)
	}
	chosen = make([]chosenFile, 0, lists.Sum(runs, func(c choice) int { return c.files() }))
	for _, r := range runs {
		at := &position{planner: p, statistics: r.statistics}
		for _, files := range r.stretches {
			for i := files.first; i < files.end; i++ {
				a, err := r.action(int(i))
				if err != nil {
					return nil, err
				}
				at.liveFile = liveFile{i, files.partition}
				chosen = append(chosen, at.chosen(a))
				chosen[len(chosen)-1].hit = p.hits[hitKey{r.part, i}]
			}
		}
	}
	return chosen, nil
}

func (p *planner) byPartition(all run) choice {
	left := choice{run: run{part: all.part}}
	for _, files := range all.stretches {
		refuter := p.refuters[files.partition]
		if refuter == nil {
			left.stretches = append(left.stretches, files)
		}
		for i := files.first; i < files.end && refuter != nil && p.Trace != nil; i++ {
			p.Trace.PrunedUnit(refuter, plan.Partition, "file")
		}
	}
	return left
}

// filesAProof is how many files the prover is first asked about at once.
const filesAProof = 32

// byStatistics narrows a run. It loads statistics only for the actions among which its files lie.
func (p *planner) byStatistics(r *choice) (err error) {
	all := r.stretches
	if len(all) == 0 || !p.counts && len(p.columns) == 0 || r.located && len(p.Bounded) == 0 && (!p.counts || r.files() < filesAProof) {
		return nil
	}
	r.statistics, err = loadStatistics(p.Reader, r.part, p.columns, window{int(all[0].first), int(all[len(all)-1].end)})
	if err != nil || !p.tests {
		return err
	}
	at := &position{planner: p, statistics: r.statistics}
	evidence := lake.Evidence(at.summary)
	r.stretches = nil
	for _, files := range all {
		for i := files.first; i < files.end; i++ {
			at.liveFile = liveFile{i, files.partition}
			// Files that were written together often have bounds that lie together. Explain names each one's own refuter.
			if p.Trace == nil && (i-files.first)%filesAProof == 0 && files.end-i > 1 {
				more := min(filesAProof, files.end-i) - 1
				at.more = more
				refuted := p.Refuter(evidence) != nil
				at.more = 0
				if refuted {
					i += more
					continue
				}
			}
			if !p.RulesOut(p.Refuter(evidence), plan.Statistics, "file") {
				r.keep(at.liveFile)
			}
		}
	}
	return nil
}

// chosen returns the file at hand, which an action added.
func (at *position) chosen(a action) chosenFile {
	c := chosenFile{action: a, at: at.liveFile, records: -1}
	if at.records != nil {
		c.records = at.records[at.action]
		c.passes = at.counts && c.records >= 0 && at.PassesAll(at.summary)
	}
	for _, field := range at.Bounded {
		var summary parquet.Summary
		if field.Shape == schema.Primitive {
			summary = at.summary(field.Leaf)
		}
		c.summaries = append(c.summaries, summary)
	}
	return c
}

// unit describes a data file to the scan.
func (p *planner) unit(c *chosenFile) (*table.File, error) {
	at, err := p.locate(p.table.root, c.path)
	if err != nil {
		return nil, err
	}
	f := &table.File{
		Store: at.Store, Object: storage.Object{Path: at.Path, Size: c.size}, Standing: table.Required,
		Constants: p.set.partitions[c.at.partition], Summaries: c.summaries, Hit: c.hit,
		Managed: &table.Managed{Layout: &p.schema.layout, Rows: c.records},
	}
	if p.groups != nil {
		f.Groups = p.groups[c.at.action]
	}
	passing := c.records
	if c.vector != nil {
		passing -= c.vector.Cardinality
		if f.Wanted, err = p.vectorLoader(c.vector); err != nil {
			return nil, err
		}
	}
	if c.passes && passing >= 0 && f.Groups == nil {
		f.Managed.Passing = new(passing)
	}
	return f, nil
}
