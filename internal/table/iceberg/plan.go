package iceberg

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// planner turns live files into what a scan reads.
type planner struct {
	*snapshot
	table.Request
	pruner  *pruner
	deletes deleteIndex
	// projections are by spec, and layouts by the spec and the equality deletes that apply.
	projections map[int]*projection
	layouts     map[cache.ID]*table.Layout
}

func (s *snapshot) newPlanner(request table.Request) (p *planner, err error) {
	p = &planner{snapshot: s, Request: request, projections: map[int]*projection{}, layouts: map[cache.ID]*table.Layout{}}
	p.pruner, err = s.newPruner()
	return p, err
}

// Plan implements table.Snapshot.
func (s *snapshot) Plan(request table.Request) (*table.Plan, error) {
	p, err := s.newPlanner(request)
	if err != nil {
		return nil, err
	}
	manifests, err := s.loadList()
	if err != nil {
		return nil, err
	}
	s.Env.Metrics.Add(metrics.ManifestsTotal, int64(len(manifests)))
	planned, err := p.planManifests(manifests)
	return planned, s.file.Blame(err)
}

// planManifests reads the deletes first, since their keys are among the columns whose statistics are wanted.
func (p *planner) planManifests(manifests []manifest) (*table.Plan, error) {
	deletes, err := p.matching(manifests, true, nil)
	if err != nil {
		return nil, err
	}
	if err := p.indexDeletes(deletes); err != nil {
		return nil, err
	}
	files, err := p.matching(manifests, false, p.describedColumns())
	if err != nil {
		return nil, err
	}
	files, hits, err := p.sift(files)
	if err != nil {
		return nil, err
	}
	planned, err := p.planFiles(files, nil)
	for i := 0; i < len(hits) && err == nil; i++ {
		planned.Units[i].(*table.File).Hit = hits[i]
	}
	return planned, err
}

// describedColumns returns, in order, the ids of the columns whose statistics may be of use.
func (p *planner) describedColumns() []int {
	if p.Env.Disabled.Has(plan.Statistics) {
		return nil
	}
	ids := p.pruner.tested()
	for _, f := range p.Bounded {
		if c := p.pruner.columnOf(f.Leaf); c != nil {
			ids = append(ids, c.id)
		}
	}
	for id := range p.deletes.keys {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// matching returns the data files or the delete files that the filter leaves, in the list's order.
func (p *planner) matching(manifests []manifest, ofDeletes bool, columns []int) ([]*entry, error) {
	var wanted []*manifest
	var files int64
	judge := manifestJudge{pruner: p.pruner}
	for i := range manifests {
		m := &manifests[i]
		if m.ofDeletes != ofDeletes {
			continue
		} else if !ofDeletes {
			files += max(m.files, 0)
		}
		s, err := p.metadata.spec(int(m.spec)) // one that is missing is reported once the manifest is read
		if m.files != 0 && (err != nil || !judge.skips(s, m)) {
			wanted = append(wanted, m)
		}
	}
	p.Env.Metrics.Add(metrics.FilesTotal, files)
	kept := make([][]*entry, len(wanted))
	// On a disk a goroutine would cost as much as a small manifest, so each takes several.
	const turnsEach = 16
	size := 1
	if !p.file.Remote() {
		size += len(wanted) / (turnsEach * p.Env.Threads)
	}
	err := p.Env.Each((len(wanted)+size-1)/size, p.file.Store, func(turn int) (err error) {
		for i := turn * size; i < min(len(wanted), (turn+1)*size) && err == nil; i++ {
			kept[i], err = p.matchingIn(wanted[i], columns)
		}
		return err
	})
	return slices.Concat(kept...), err
}

func (p *planner) matchingIn(m *manifest, columns []int) ([]*entry, error) {
	entries, err := p.loadEntries(m, columns)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if m.files == unstated && !m.ofDeletes {
		p.Env.Metrics.Add(metrics.FilesTotal, int64(len(entries)))
	}
	s, err := p.metadata.spec(entries[0].Partition.Spec)
	if err != nil {
		return nil, err
	}
	return p.pruner.keep(s, entries), p.Env.Ctx.Err()
}

// planFiles takes the row groups that belong to the scan, where those are not all of a file's.
func (p *planner) planFiles(entries []*entry, groups map[*entry]*table.GroupRange) (*table.Plan, error) {
	planned := &table.Plan{
		Units: make([]table.Unit, len(entries)), Pin: p.pin,
		Ticket: func(unit int) (json.RawMessage, error) { return p.ticket(entries[unit]) },
	}
	files, managed := make([]table.File, len(entries)), make([]table.Managed, len(entries))
	for i, e := range entries {
		files[i] = table.File{Standing: table.Required, Managed: &managed[i], Groups: groups[e]}
		if err := p.planFile(&files[i], e); err != nil {
			return nil, err
		}
		planned.Units[i] = &files[i]
	}
	return planned, nil
}

// refuseFormat fails unless a file is in Parquet, or is a deletion vector.
func refuseFormat(e *entry) error {
	what := "data"
	if e.Deletes != nil {
		what = "delete"
	}
	switch {
	case e.Format == "", e.isVector():
		return nil
	case e.Format == "AVRO":
		return fault.Unsupported("an Iceberg %s file in Avro, such as %s,", what, storage.Redact(e.Path))
	}
	return fault.Unsupported("an Iceberg %s file in %s, such as %s,", what, e.Format, storage.Redact(e.Path))
}

func (p *planner) planFile(f *table.File, e *entry) error {
	if err := refuseFormat(e); err != nil {
		return err
	}
	at, err := p.paths.locate(e.Path)
	if err != nil {
		return err
	}
	projection, err := p.projection(e.Partition.Spec)
	if err != nil {
		return err
	}
	if f.Constants, err = projection.constantsIn(e.Partition); err != nil {
		return err
	}
	f.Store, f.Object = at.Store, storage.Object{Path: at.Path, Size: e.Size}
	f.Summaries = p.pruner.bounds(projection.spec, e, p.Bounded)

	keyed := p.deletes.equalitiesOf(e)
	f.Managed.Rows, f.Managed.Layout = e.Rows, p.layout(projection, keyed)
	live, counted := e.Rows, keyed == nil
	if first := p.deletes.firstByPosition(e); first != nil || keyed != nil {
		f.Wanted = func() (table.RowSet, error) { return p.loadDeletes(e, keyed) }
		// A file's one vector says how many rows it deletes, and other deletes may repeat each other.
		if counted = counted && first.isVector() && first.Rows <= e.Rows; counted {
			live -= first.Rows
		}
	}
	if counted && len(p.Columns) == 0 && f.Groups == nil && e.Rows > 0 && !p.Env.Disabled.Has(plan.Statistics) && p.pruner.passesAll(projection.spec, e) {
		f.Managed.Passing = new(live)
	}
	return nil
}
