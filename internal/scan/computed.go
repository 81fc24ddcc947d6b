package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/internal/memory"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/source"
	"github.com/winnow/winnow/internal/table"
)

// top returns the scan that the user started.
func (s *Scan) top() *Scan {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// roots returns the top-level fields that the output takes.
func (s *Scan) roots() []*schema.Field {
	if s.trails == nil {
		return s.whole.Fields
	}
	var roots []*schema.Field
	for _, trail := range s.trails {
		if !slices.Contains(roots, trail[0]) {
			roots = append(roots, trail[0])
		}
	}
	return roots
}

func (s *Scan) project() {
	if s.order != nil {
		if summarizer, ok := s.snapshot.(table.Summarizer); ok {
			summarizer.Summarize(s.orderFields())
		}
	}
	if p, ok := s.snapshot.(table.Projector); ok {
		if s.order != nil {
			s = s.computing()
		}
		p.Project(s.roots())
	}
}

// computedTask gives the rows of a table.Computed, a batch for each step. Each
// file is read by a scan of its own, so idle threads decode ahead of it.
type computedTask struct {
	scan *Scan
	plan *table.Computed
	rows table.Batches
}

// runBatchBytes shares a batch's worth of memory among the runs.
func (t *computedTask) runBatchBytes() int64 {
	const least, most = 64 << 10, 2 << 20
	return min(max(t.scan.batchBytes/int64(len(t.plan.Runs)), least), most)
}

func (t *computedTask) estimate() (float64, int64) {
	const pages = 4 << 20
	return 2 * wakeCost, int64(len(t.plan.Runs)) * (pages + 3*t.runBatchBytes())
}

func (t *computedTask) discard() {
	if t.rows != nil {
		t.rows.Close()
	}
}

func (t *computedTask) start() (err error) {
	runs := make([]table.Batches, len(t.plan.Runs))
	for i, inputs := range t.plan.Runs {
		r := &run{parent: t.scan, inputs: inputs, batchBytes: t.runBatchBytes()}
		r.open()
		runs[i] = r
	}
	defer func() {
		for i := 0; i < len(runs) && t.rows == nil; i++ {
			runs[i].Close()
		}
	}()
	// A lookup is all first batches, so idle threads help to get them. Remote runs
	// are under way already, and their helpers must not hold a place to decode.
	nanos := 2 * wakeCost * float64(len(runs))
	if t.scan.scheduler.waiters > 0 {
		nanos = 0
	}
	err = t.scan.scheduler.share(len(runs), nanos, func(i int) (err error) {
		r := runs[i].(*run)
		r.first, err = r.Next() // a plan alone has no batches, so that goes to its end
		return err
	})
	if err == nil && !t.scan.query.PlanOnly {
		t.rows, err = t.plan.Combine(runs, t.scan.allocator)
	}
	return err
}

func (t *computedTask) step() (r result, next []task, err error) {
	defer func() {
		if next == nil {
			t.discard()
		}
	}()
	s := t.scan
	if err = s.env.Ctx.Err(); err == nil && t.rows == nil {
		err = t.start()
	}
	if err != nil || t.rows == nil {
		return r, nil, err
	}
	batch, err := t.rows.Next()
	if batch == nil {
		return r, nil, err
	}
	defer batch.Release()
	if r.rows = batch.NumRows(); r.rows > 0 && !s.query.Count {
		r.memory = &memory.Batch{Budget: s.env.Budget}
		var size uint64
		for _, column := range batch.Columns() {
			size += column.Data().SizeInBytes()
		}
		if err := r.memory.Adopt(int64(size)); err != nil {
			return result{}, nil, err
		}
		r.batch = s.selected(batch)
	}
	return r, []task{t}, nil
}

// selected turns a batch of the scan's roots into one of its schema.
func (s *Scan) selected(batch arrow.RecordBatch) arrow.RecordBatch {
	if s.trails == nil {
		return array.NewRecordBatch(s.Schema, batch.Columns(), batch.NumRows())
	}
	roots, columns := s.roots(), make([]arrow.Array, len(s.trails))
	for i, trail := range s.trails {
		column := batch.Column(slices.Index(roots, trail[0]))
		column.Retain()
		for depth, f := range trail[1:] {
			parent := column.(*array.Struct)
			column = pullOut(parent, slices.Index(trail[depth].Children, f))
			parent.Release()
		}
		defer column.Release()
		columns[i] = column
	}
	return array.NewRecordBatch(s.Schema, columns, batch.NumRows())
}

// pullOut returns a struct's field, null wherever the struct is.
func pullOut(parent *array.Struct, field int) arrow.Array {
	child := parent.Field(field)
	from := child.Data()
	if parent.NullN() == 0 || from.DataType().ID() == arrow.NULL {
		return array.MakeFromData(from)
	}
	valid := make([]byte, bitutil.BytesForBits(int64(from.Offset()+from.Len())))
	for i := range from.Len() {
		bitutil.SetBitTo(valid, from.Offset()+i, parent.IsValid(i) && child.IsValid(i))
	}
	buffers := slices.Clone(from.Buffers())
	buffers[0] = arrowmemory.NewBufferBytes(valid)
	data := array.NewData(from.DataType(), from.Len(), buffers, from.Children(), array.UnknownNullCount, from.Offset())
	defer data.Release()
	return array.MakeFromData(data)
}

// run reads files one after another, with one open at a time.
type run struct {
	parent     *Scan
	inputs     []table.Input
	batchBytes int64
	current    *Scan
	first      arrow.RecordBatch // read, and not yet given
}

func (r *run) open() {
	p, in := r.parent, r.inputs[0]
	r.inputs = r.inputs[1:]
	s := &Scan{
		Schema: in.Reading.Schema.Arrow, whole: in.Reading.Schema, parent: p, reading: in.Reading,
		query: Query{Filter: in.Reading.Filter, Limit: -1, PlanOnly: p.query.PlanOnly},
		env:   p.env, allocator: p.allocator, batchBytes: r.batchBytes,
	}
	sched := &s.scheduler
	sched.workers, sched.budget, sched.lookahead = p.scheduler.workers, p.env.Budget, 2*r.batchBytes
	sched.wanted.Store(-1)
	sched.start(&fileTask{scan: s, entry: &in.File})
	if source.IsRemote(in.File.Store) { // so that the runs' requests overlap
		sched.waiters = max(1, p.env.Waiters()/8)
		sched.workAhead()
	}
	r.current = s
}

func (r *run) Next() (arrow.RecordBatch, error) {
	if first := r.first; first != nil {
		r.first = nil
		return first, nil
	}
	for r.current != nil {
		got, more, err := r.current.scheduler.next()
		switch convert := r.current.reading.Convert; {
		case err != nil:
			return nil, err
		case !more:
			if r.Close(); len(r.inputs) > 0 {
				r.open()
			}
		case got.batch == nil:
		case convert == nil:
			got.memory.HandOver()
			return got.batch, nil
		default:
			defer got.release()
			return convert(got.batch)
		}
	}
	return nil, nil
}

func (r *run) Close() {
	if r.first != nil {
		r.first.Release()
		r.first = nil
	}
	if r.current != nil {
		r.current.scheduler.stop()
		r.current = nil
	}
}
