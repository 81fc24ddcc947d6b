// Package scan runs a query: it plans files and row groups as it reaches them,
// reads them on the engine's workers, and delivers rows in source order within
// a bound on memory.
//
//	listTask ─► fileTask ───► groupTask ─────────► readTask ─► batches
//	            statistics,   bloom, dictionary,   filter,
//	            deletions     page index, index    then output
//
// Rows that a table must merge or cast come from a computedTask, and a query
// with an order is one topTask. Both run inner pipelines of the tasks above.
package scan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/exec/take"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/expr/rank"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
)

// Query is what a scan is asked for.
type Query struct {
	Filter *predicate.Filter
	// Columns is nil for all.
	Columns []string
	// Parts, if set, are all that is wanted of nested columns.
	Parts schema.Parts
	// Limit is negative for none.
	Limit     int64
	Unordered bool
	// Order, if set, asks for the best Limit rows by it, and not the first.
	Order []rank.Term
	// Counted asks for each combination of the Columns' values, with its number of rows, commonest first. It goes with no Order or Pick.
	Counted bool
	// Pick, if set, asks for rows by position. It goes with no Order.
	Pick take.Pick
	Sink Sink
	// PlanOnly stops short of reading data pages.
	PlanOnly bool
}

// Scan is a query being run. One goroutine at a time may use it.
type Scan struct {
	// Schema is the schema of the batches.
	Schema *arrow.Schema

	table    table.Table
	snapshot table.Snapshot
	filter   *predicate.Filter
	method   method
	main     *pipeline
	cancel   context.CancelFunc
	// planned is the schema of the files that are read, if others disagree with them on a column's meaning.
	planned *schema.Schema

	left int64 // the rows that the limit still allows
	// held are the results that were read on trial, and heldErr is what came after them.
	held    []result
	heldErr error
	closed  bool
}

// Batches are small enough to stay in the CPU's last cache, and each thread may be a few ahead.
const (
	usualBatchBytes = 8 << 20
	batchesAhead    = 4
)

// Next returns the next rows: their number, and unless counting a batch that
// the caller must release. It returns 0 at the end.
func (s *Scan) Next() (int64, arrow.RecordBatch, error) {
	if s.closed {
		return 0, nil, s.Close()
	} else if s.left == 0 {
		return 0, nil, s.end(nil)
	}
	err := s.main.env.Ctx.Err()
	var r result
	var more bool
	switch {
	case err != nil:
	case len(s.held) > 0:
		r, more = s.held[0], true
		s.held[0], s.held = result{}, s.held[1:]
	case s.heldErr != nil:
		err = s.heldErr
	default:
		r, more, err = s.main.scheduler.next()
	}
	if !more {
		return 0, nil, s.end(err)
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
	s.main.env.Metrics.Add(metrics.RowsReturned, r.rows)
	return r.rows, r.batch, nil
}

// end closes a scan that has given all its rows, or has failed with err.
func (s *Scan) end(err error) error {
	if err == nil || errors.Is(err, fault.ErrCorrupt) { // another version's pages look corrupt
		changed := s.main.env.CompareFooters()
		if err == nil || errors.Is(changed, fault.ErrChanged) {
			err = changed
		}
	}
	if errors.Is(err, fault.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		s.table.Forget()
	}
	return cmp.Or(err, s.Close())
}

// Close stops the scan and releases all that it holds. It fails if a file was written to while it was read.
func (s *Scan) Close() error {
	if !s.closed {
		s.closed = true
		s.stop()
		s.main.noteFailure(s.snapshot.Close())
		s.filter.Release()
	}
	return s.main.failure
}

func (s *Scan) stop() {
	s.cancel()
	s.main.scheduler.stop()
	releaseAll(s.held)
	s.held = nil
}

// ExplainOrder says how the scan found its top rows. It is empty without an order.
func (s *Scan) ExplainOrder() (by string, reasons []string) { return s.method.explain(s.main.planOnly) }
