package scan

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
)

// Rough times, in nanoseconds, that only decide whether to wake another thread.
const (
	fileCost  = 20e3
	groupCost = 5e3
)

// listTask hands out files a few at a time, so that few are open at once.
type listTask struct {
	pipe  *pipeline
	units []table.Unit
}

func (t *listTask) estimate() (float64, int64) { return fileCost * float64(len(t.units)), 0 }
func (t *listTask) discard()                   {}

func (t *listTask) step() (result, []task, error) {
	next := make([]task, min(len(t.units), 128))
	for i := range next {
		next[i] = taskFor(t.pipe, t.units[i])
	}
	t.units = t.units[len(next):]
	if len(t.units) > 0 {
		next = append(next, t)
	}
	return result{}, next, nil
}

func taskFor(p *pipeline, unit table.Unit) task {
	if computed, ok := unit.(*table.Computed); ok {
		return &computedTask{pipe: p, plan: computed}
	}
	return &fileTask{pipe: p, entry: unit.(*table.File)}
}

// fileTask opens a file, and applies statistics to its row groups until it has found some work.
type fileTask struct {
	pipe  *pipeline
	entry *table.File

	file    *source.File
	schema  *schema.Schema
	binding *binding
	plan    plan.File
	wanted  table.RowSet
}

func (t *fileTask) estimate() (float64, int64) { return fileCost, 0 }

func (t *fileTask) discard() {
	if t.file != nil {
		t.pipe.env.Metrics.Add(metrics.GroupsPrunedLimit, int64(t.plan.Left()))
		t.pipe.noteFailure(t.file.Release())
	}
}

// bind binds a request to the task's file, which must have its footer.
func (t *fileTask) bind(r *request, file *source.File) (*binding, error) {
	env, name, layout := t.pipe.env, file.Name(), t.entry.Layout()
	b, err := r.bind(env, name, t.schema, layout)
	if err != nil && layout == nil {
		b, err = r.bind(env, name, t.schema.Reconciled(r.table, file.Footer), nil)
	}
	switch {
	case t.entry.Unsampled && err != nil:
		return nil, &outgrown{err, t.entry, true}
	case err != nil:
		return nil, err
	case t.entry.Unsampled && b.outgrown:
		return nil, &outgrown{fault.InFile(fault.New(fault.ErrSchema, "the file does not fit the schema that the scan began with"), name), t.entry, false}
	case b.dropped != "":
		env.WarnOnce(b.dropped, "%s has columns that the first and last files lack, which are left out: %s; %v includes them", name, b.dropped, option.UnionSchema)
	}
	return b, nil
}

func (t *fileTask) open() error {
	p := t.pipe
	file, fileSchema, err := t.entry.Open(p.env)
	if file == nil {
		if err == nil {
			p.env.Metrics.Add(metrics.FilesSkipped, 1)
		}
		return err
	}
	if t.entry.Wanted != nil {
		if t.wanted, err = t.entry.Wanted(); err == nil {
			file.CacheSalt = t.wanted.ID()
		}
	}
	for _, value := range t.entry.Constants {
		file.CacheSalt = file.CacheSalt.With(value)
	}
	t.schema = fileSchema
	if err == nil {
		t.binding, err = t.bind(p.request, file)
	}
	if err != nil {
		return cmp.Or(err, file.Release())
	}
	t.file, t.plan = file, t.binding.planner.File(file.Footer, t.entry.Constant)
	if groups := t.entry.Groups; groups != nil {
		t.plan.Within(groups.First, groups.End)
	}
	p.env.Metrics.Add(metrics.GroupsTotal, int64(t.plan.Left()))
	if p.env.Trace != nil {
		t.traceOpened()
	}
	return nil
}

func (t *fileTask) step() (r result, next []task, err error) {
	if err := t.pipe.env.Ctx.Err(); err != nil {
		t.discard()
		return r, nil, err
	}
	if t.entry.RuledOut { // it is an input of a merge
		return r, nil, nil
	}
	if m := t.entry.Managed; m != nil && m.Passing != nil && t.pipe.sink.takesProven() {
		return result{rows: *m.Passing}, nil, nil
	}
	if t.file == nil {
		err := t.open()
		if t.file == nil {
			return r, nil, err
		}
	}
	var groups []plan.Group
	// Under a limit, a count stops at the row group that fills it, like a scan.
	counting := t.pipe.sink.takesProven() && t.pipe.limit < 0
	for len(next) == 0 && t.plan.Left() > 0 {
		if groups, err = t.nextGroups(groups[:0]); err != nil {
			t.discard()
			return result{}, nil, err
		}
		for i := range groups {
			g := &groups[i]
			if len(g.Rows) == 0 || counting && len(g.Steps) == 0 {
				t.conclude(g)
				r.rows += g.Rows.Count()
			} else {
				next = append(next, &groupTask{t, *g})
				t.file.Retain()
			}
		}
	}
	if t.plan.Left() > 0 {
		return r, append(next, t), nil
	}
	t.pipe.noteFailure(t.file.Release())
	if len(next) == 1 && r.rows == 0 { // as in a small file, where a step more would show
		return next[0].step()
	}
	return r, next, nil
}

// nextGroups applies statistics, and the table's choice of rows, to the next block of row groups.
func (t *fileTask) nextGroups(empty []plan.Group) ([]plan.Group, error) {
	groups := t.plan.NextBlock(empty, t.pipe.env.Metrics)
	if len(groups) > 0 {
		if err := t.file.Footer.CheckBlock(groups[0].Index, t.schema.Parquet); err != nil {
			return nil, fault.InFile(err, t.file.Name())
		}
	}
	for i := range groups {
		if g := &groups[i]; t.wanted != nil && len(g.Rows) > 0 {
			g.Keep(t.wanted.Within(g.FirstRow, t.file.Footer.GroupRows[g.Index]))
		}
	}
	return groups, nil
}

// conclude counts a row group whose plan is final.
func (t *fileTask) conclude(g *plan.Group) {
	t.binding.planner.Settle(g)
	t.record(g)
}

func (t *fileTask) record(g *plan.Group) {
	t.pipe.env.Metrics.Add(g.Outcome, 1)
	if trace := t.pipe.env.Trace; trace != nil {
		trace.Planned(t.file.Name(), g, t.file.Footer.GroupRows[g.Index])
		t.binding.planner.Witness(t.file, t.binding.names, g)
	}
}

// groupTask finishes the plan of one row group.
type groupTask struct {
	from *fileTask
	plan plan.Group
}

func (t *groupTask) estimate() (float64, int64) {
	return groupCost + float64(t.from.file.Footer.GroupRows[t.plan.Index]), 0
}

func (t *groupTask) discard() {
	t.from.pipe.env.Metrics.Add(metrics.GroupsPrunedLimit, 1)
	t.from.pipe.noteFailure(t.from.file.Release())
}

func (t *groupTask) step() (r result, next []task, err error) {
	p, planned := t.from.pipe, t.plan
	defer func() { p.noteFailure(t.from.file.Release()) }()
	if err = p.env.Budget.LineUp(p.env.Ctx); err == nil {
		err = p.env.Budget.Retry(p.env.Ctx, func(bool) error {
			return p.resting.makeRoom(func(bool) (err error) {
				t.plan = planned
				t.plan.Steps = slices.Clone(planned.Steps) // an attempt narrows them in place
				r, next, err = t.narrow()
				return err
			})
		})
	}
	if err != nil {
		p.env.Metrics.Add(metrics.GroupsPrunedLimit, 1) // seen only if a limit ended the scan first
	}
	return r, next, err
}

func (t *groupTask) narrow() (r result, next []task, err error) {
	p, g := t.from.pipe, &t.plan
	group := column.NewGroup(t.from.file, g.Index)
	defer func() { p.noteFailure(group.Release()) }()
	if err = p.env.Ctx.Err(); err == nil {
		err = t.from.binding.planner.Narrow(group, g)
	}
	if sink, ok := p.sink.(tallySink); ok && err == nil && len(g.Rows) > 0 && len(g.Steps) == 0 {
		if uniform, err := sink.takeUniform(t, g.Rows.Count()); uniform {
			t.from.binding.planner.Settle(g)
			g.Outcome = metrics.GroupsAnsweredMetadata
			t.from.record(g)
			return r, nil, cmp.Or(group.File.Confirm(), err)
		}
	}
	settled := len(g.Rows) == 0 || p.planOnly || p.sink.takesProven() && len(g.Steps) == 0
	if settled || err != nil { // otherwise the tasks that read the group confirm this too
		err = cmp.Or(group.File.Confirm(), err)
	}
	if err != nil {
		return r, nil, err
	}
	if settled {
		t.from.conclude(g)
		if !p.planOnly || len(g.Steps) == 0 {
			r.rows = g.Rows.Count()
		}
		return r, nil, nil
	}
	work := &groupWork{groupTask: t, group: group}
	next, err = work.split()
	return r, next, err
}
