package split

import (
	"cmp"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
)

const (
	// With up to so many files, all footers are read, so that no task is started in vain.
	// Beyond that only those of files too large for one split are, and the tasks share the rest.
	fewFiles = 256
	// Opening a file, and starting on a row group, take as long as reading so many bytes.
	fileWeight  = 64 << 10
	groupWeight = 4 << 10
)

// weigher finds how much of each file a query reads.
type weigher struct {
	env    *table.Env
	query  Query
	whole  *schema.Schema
	fields []*schema.Field // those returned, then those only tested
	// share guesses what fraction of a file's bytes those fields take.
	share float64

	mu       sync.Mutex
	bindings map[bindingKey]*binding
	schemas  schema.Interner
}

type bindingKey struct {
	file   *schema.Schema
	layout *table.Layout
	// reading is set for an input of a merge, which may be tested by only some of the filter.
	reading *table.Reading
}

type binding struct {
	planner plan.Planner
	leaves  []*parquet.Leaf
}

// newWeigher also checks the query, which a plan of no splits would otherwise never do.
func newWeigher(env *table.Env, snapshot table.Snapshot, q Query) (*weigher, error) {
	w := &weigher{env: env, query: q, whole: snapshot.Schema(), bindings: map[bindingKey]*binding{}}
	for _, name := range slices.Concat(q.Columns, q.Tested) {
		trail, err := w.whole.Find([]string{name})
		if err != nil {
			return nil, err
		}
		if !slices.Contains(w.fields, trail[0]) {
			w.fields = append(w.fields, trail[0])
		} else if len(w.fields) < len(q.Columns) {
			return nil, fault.New(fault.ErrInvalid, "column %q is asked for twice", name)
		}
	}
	w.share = min(1, float64(len(w.fields))/float64(max(1, len(w.whole.Fields))))
	path, sample := snapshot.Sample()
	_, err := w.bind(path, bindingKey{file: sample})
	return w, err
}

func (w *weigher) bind(path string, key bindingKey) (b *binding, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	key.file = w.schemas.Intern(key.file)
	if b = w.bindings[key]; b != nil {
		return b, nil
	}
	whole, filter, fields := w.whole, w.query.Filter, w.fields
	if key.reading != nil {
		whole, filter, fields = key.reading.Schema, key.reading.Filter, nil
	}
	view := &schema.View{Table: whole, File: key.file, Path: path}
	if key.layout != nil {
		if view.File, err = key.layout.Rename(key.file); err != nil {
			return nil, fault.InFile(err, path)
		}
	}
	b = &binding{planner: plan.Planner{Disabled: w.env.Disabled, Indexes: w.env.Indexes, Keyed: filter.KeyedBinder(view)}}
	if b.planner.Conjuncts, err = filter.Bind(view); err != nil {
		return nil, err
	}
	for _, f := range fields {
		stored, err := view.Output([]*schema.Field{f})
		if err != nil {
			return nil, err
		}
		b.leaves = stored.Leaves(b.leaves)
	}
	b.leaves = slices.DeleteFunc(b.leaves, (*parquet.Leaf).Virtual)
	w.bindings[key] = b
	return b, nil
}

// planner is a table.Binder. The schema of splits is settled before they are planned, so every file fits it.
func (w *weigher) planner(path string, manner table.Manner, stored *schema.Schema) (*plan.Planner, bool) {
	b, err := w.bind(path, bindingKey{stored, manner.Layout, manner.Reading})
	if err != nil {
		return nil, false
	}
	return &b.planner, true
}

func (w *weigher) weigh(planned []table.Unit) ([]unit, error) {
	units := make([]unit, len(planned))
	var total int64
	for i := range planned {
		units[i] = w.guess(planned[i])
		total += units[i].pieces[0].weight
	}
	sizes := w.query.Sizes
	large := min(sizes.MaxBytes, max(sizes.MinBytes, total/int64(max(1, sizes.Parallelism))))
	var opened []int
	for i, each := range planned {
		f, isFile := each.(*table.File)
		// Only within one split can an unpinned file be seen to stay the same.
		divisible := isFile && (f.Managed != nil || !source.Unpinned(f.Store, f.Object))
		if divisible && !counted(f) && (len(planned) <= fewFiles || units[i].pieces[0].weight > large) {
			opened = append(opened, i)
		}
	}
	if len(opened) == 0 {
		return units, nil
	}
	return units, w.env.Each(len(opened), planned[0].Files()[0].Store, func(i int) (err error) {
		units[opened[i]], err = w.measure(planned[opened[i]].(*table.File))
		return err
	})
}

// counted reports whether a table's metadata is all that the query needs of a file.
func counted(f *table.File) bool { return f.Managed != nil && f.Managed.Passing != nil }

// guess weighs a unit by the sizes of its files.
func (w *weigher) guess(one table.Unit) unit {
	u := unit{pieces: make([]piece, 1)}
	for _, f := range one.Files() {
		u.pieces[0].weight += groupWeight
		if !counted(f) {
			u.pieces[0].weight += fileWeight + int64(w.share*float64(max(0, f.Object.Size)))
		}
		if f.Managed != nil && f.Managed.Rows >= 0 {
			u.rows += f.Managed.Rows
		} else {
			u.uncounted += f.Object.Size
		}
	}
	return u
}

// measure weighs a file by its footer, and leaves out the row groups that its statistics rule out.
func (w *weigher) measure(f *table.File) (u unit, err error) {
	file, fileSchema, err := f.Open(w.env)
	if file == nil {
		w.env.Metrics.Add(metrics.FilesSkipped, 1)
		return u, err
	}
	defer func() { err = cmp.Or(err, file.Release()) }()
	key := bindingKey{file: fileSchema, layout: f.Layout()}
	b, err := w.bind(file.Name(), key)
	if err != nil && key.layout == nil {
		b, err = w.bind(file.Name(), bindingKey{file: fileSchema.Reconciled(w.whole, file.Footer)})
	}
	if err != nil {
		return u, err
	}
	planning := b.planner.File(file.Footer, f.Constant)
	u.groups = planning.Left()
	for uncounted := new(metrics.Counters); planning.Left() > 0; {
		for _, g := range planning.NextBlock(nil, uncounted) {
			if len(g.Rows) == 0 {
				continue
			}
			p := piece{g.Index, groupWeight}
			for _, leaf := range b.leaves {
				// A fault in a chunk is for the task that needs it to report.
				if chunk, err := file.Footer.Chunk(g.Index, leaf); err == nil {
					p.weight += chunk.Pages.Length
				}
			}
			u.pieces, u.rows = append(u.pieces, p), u.rows+g.Rows.Count()
		}
	}
	if len(u.pieces) > 0 {
		u.pieces[0].weight += fileWeight
	}
	return u, nil
}
