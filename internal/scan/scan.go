// Package scan runs a query: it plans files and row groups as it reaches them,
// reads them on the engine's workers, and delivers rows in source order within
// a bound on memory.
//
//	listTask ─► fileTask ───► groupTask ─────────► readTask ─► batches
//	            statistics,   bloom, dictionary,   filter,
//	            deletions     page index, sidecar  then output
//
// Rows that a table must merge or cast come from a computedTask, and a query
// with an order is one topTask. Both run inner scans of the tasks above.
package scan

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/few"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/predicate"
	"github.com/winnow/winnow/internal/rank"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/source"
	"github.com/winnow/winnow/internal/table"
)

// Query is what a scan is asked for.
type Query struct {
	Filter *predicate.Filter
	// Columns is nil for all.
	Columns []string
	// Limit is negative for none.
	Limit     int64
	Unordered bool
	// Order, if set, asks for the best Limit rows by it, and not the first.
	Order []rank.Term
	// Count asks for numbers of rows, and no batches.
	Count bool
	// PlanOnly stops short of reading data pages.
	PlanOnly bool
}

// Scan is a query being run. One goroutine at a time may use it.
type Scan struct {
	// Schema is that of the batches.
	Schema *arrow.Schema

	query     Query
	env       *table.Env
	allocator arrowmemory.Allocator
	table     table.Table
	snapshot  table.Snapshot
	ctx       scanContext
	scheduler scheduler
	whole     *schema.Schema // the table's
	// A scan that feeds another has a parent, and no table or snapshot. One that feeds a merge has a reading.
	parent  *Scan
	reading *table.Reading
	// With an order, two inner scans do the work.
	order               []rank.Column
	searching, fetching *Scan
	report              *orderReport

	// trails lead to the selected columns in the table's schema; nil for all.
	trails     [][]*schema.Field
	batchBytes int64
	left       int64 // of the limit

	mu       sync.Mutex
	bindings few.Map[bindingKey, *binding]
	failure  error // of a release that had no step to report it
	closed   bool
}

// Batches are small enough to stay in the CPU's last cache, and each thread may be a few ahead.
const (
	usualBatchBytes = 8 << 20
	batchesAhead    = 4
)

// Start checks a query against the table as it is now. Reading begins with Next.
func Start(env *table.Env, workers *Workers, allocator arrowmemory.Allocator, t table.Table, q Query) (*Scan, error) {
	s := &Scan{query: q, env: env, allocator: allocator, table: t, left: q.Limit, batchBytes: usualBatchBytes}
	s.ctx.Context, env.Ctx = env.Ctx, &s.ctx
	if limit := env.Budget.Limit(); limit > 0 {
		s.batchBytes = min(s.batchBytes, limit/16)
	}
	var files []table.File
	err := fault.Guard(func() (err error) {
		if s.snapshot, err = t.Snapshot(env, q.Filter); err != nil {
			return err
		}
		if err = s.resolve(); err == nil {
			s.project()
			files, err = s.snapshot.Files()
		}
		return err
	})
	if err != nil {
		if s.ctx.cancel(); s.snapshot != nil {
			_ = s.snapshot.Close()
		}
		return nil, err
	}

	sched := &s.scheduler
	sched.workers, sched.budget = workers, env.Budget
	sched.unordered = q.Unordered || q.Count
	planned := len(files)
	for i := range files {
		if c := files[i].Computed; c != nil {
			// Each is one long task. In order, all but the first would soon have to wait.
			planned, sched.unordered = planned+c.Files()-1, true
		}
	}
	env.Metrics.Add(metrics.FilesPlanned, int64(planned))
	sched.lookahead = batchesAhead * usualBatchBytes * int64(workers.Threads)
	sched.wanted.Store(q.Limit)
	if slices.ContainsFunc(files, func(f table.File) bool { return source.IsRemote(f.Store) }) {
		sched.waiters = env.Waiters()
	}
	if s.order != nil {
		sched.start(&topTask{scan: s, files: files})
	} else if len(files) == 1 && files[0].Computed == nil {
		sched.start(&fileTask{scan: s, entry: &files[0]})
	} else {
		sched.start(&listTask{s, files})
	}
	return s, nil
}

// resolve finds the query's columns, in all files if those sampled lack one.
func (s *Scan) resolve() error {
	err := s.resolveInSchema()
	if misnamed, ok := errors.AsType[*schema.NameError](err); ok && misnamed.Absent {
		if widened, widenErr := s.snapshot.Widen(); widenErr != nil {
			return widenErr
		} else if widened {
			return s.resolveInSchema()
		}
	}
	return err
}

func (s *Scan) resolveInSchema() error {
	whole := s.snapshot.Schema()
	s.whole, s.Schema, s.trails = whole, whole.Arrow, nil
	s.bindings.Clear()
	if columns := s.query.Columns; columns != nil || s.query.Count {
		s.trails = make([][]*schema.Field, len(columns))
		for i, name := range columns {
			var err error
			if s.trails[i], err = whole.FindNamed(name); err != nil {
				return err
			}
		}
		s.Schema = s.schemaOf(s.trails)
	}
	if s.query.Count {
		s.trails = s.trails[:0]
	}
	if s.query.Order != nil {
		if err := s.resolveOrder(); err != nil {
			return err
		}
	}
	readers := []*Scan{s}
	if s.order != nil {
		readers = []*Scan{s.searching, s.fetching}
	}
	path, sample := s.snapshot.Sample()
	for _, reader := range readers {
		if _, err := reader.binding(path, sample, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scan) schemaOf(trails [][]*schema.Field) *arrow.Schema {
	fields := make([]arrow.Field, len(trails))
	for i, trail := range trails {
		fields[i] = schema.PulledOut(trail)
	}
	metadata := s.whole.Arrow.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// Next returns the next rows: their number, and unless counting a batch that
// the caller must release. It returns 0 at the end.
func (s *Scan) Next() (int64, arrow.RecordBatch, error) {
	if s.left == 0 || s.closed {
		return 0, nil, s.Close()
	}
	err := s.env.Ctx.Err()
	var r result
	var more bool
	if err == nil {
		r, more, err = s.scheduler.next()
	}
	if !more {
		if errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
			s.table.Forget()
		}
		return 0, nil, cmp.Or(err, s.Close())
	}
	if r.batch != nil {
		r.memory.HandOver()
	}
	if s.left >= 0 {
		if r.rows > s.left && r.batch != nil {
			whole := r.batch
			defer whole.Release()
			r.batch = whole.NewSlice(0, s.left)
		}
		r.rows = min(r.rows, s.left)
		s.left -= r.rows
	}
	s.env.Metrics.Add(metrics.RowsReturned, r.rows)
	return r.rows, r.batch, nil
}

// Close stops the scan and releases all that it holds. It fails if a file was written to meanwhile.
func (s *Scan) Close() error {
	if !s.closed {
		s.closed = true
		s.ctx.cancel()
		s.scheduler.stop()
		s.noteFailure(s.snapshot.Close())
	}
	return s.failure
}

func (s *Scan) noteFailure(err error) {
	if err != nil {
		s = s.top()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failure = cmp.Or(s.failure, err)
	}
}
