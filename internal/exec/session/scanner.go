package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/base/fair"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/exec/scan"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// Scanner is a running scan, which owns its current batch. winnow.Scanner is
// this type with fewer methods, so the command can convert it and see the rest.
type Scanner struct {
	ctx     context.Context
	scan    *scan.Scan
	turn    *fair.Turn
	indexes *plan.Indexes
	rows    int64
	batch   arrow.RecordBatch
	err     error
	// With mostRows, the scan's batches are given in slices. rest is what remains of one.
	mostRows int64
	rest     arrow.RecordBatch

	counters     *metrics.Counters
	began        time.Time
	elapsed      atomic.Int64 // set at the end
	stopProgress func()
	onEnd        func()
}

// Start starts a query on the table as it is now. Its time counts from began. Unless
// onProgress is nil it is called as by Beat, until the scanner is closed.
func (s *Session) Start(env *table.Env, q scan.Query, began time.Time, onProgress func(*Scanner)) (_ *Scanner, err error) {
	env.Turn.Enter()
	defer env.Turn.Leave()
	s.UseIndexes(env)
	scanner := &Scanner{ctx: env.Ctx, turn: env.Turn, indexes: env.Indexes, counters: env.Metrics, began: began, stopProgress: func() {}}
	if onProgress != nil {
		scanner.stopProgress = Beat(func() { onProgress(scanner) })
	}
	if scanner.scan, err = scan.StartAhead(env, s.engine.workers, s.engine.allocator, s.Table.Table, q); err != nil {
		scanner.stopProgress()
		env.Indexes.Close()
		return nil, err
	}
	return scanner, nil
}

// UseIndexes gives a piece of work its Indexes, which the caller closes, unless the options forbid them.
func (s *Session) UseIndexes(env *table.Env) {
	if s.IndexRules.Policy != plan.Never && !s.Disabled.Has(plan.Index) {
		env.Indexes = &plan.Indexes{IndexRules: s.IndexRules, Finder: index.Finder{Home: s.IndexHome, Env: &env.Env}, Threads: env.Threads, Warner: env}
	}
}

// Beat calls do ten times a second from another goroutine. Once stop has returned, no call is under way.
func Beat(do func()) (stop func()) {
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
				do()
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		beating.Wait()
	})
}

// Scan returns the scan, for what it tells of its columns and its order.
func (s *Scanner) Scan() *scan.Scan { return s.scan }

// CapBatches gives every batch at most so many rows, unless that is 0. It comes before Next.
func (s *Scanner) CapBatches(rows int64) { s.mostRows = rows }

// OnEnd has do called once, when the scanner has closed and its metrics are final.
func (s *Scanner) OnEnd(do func()) { s.onEnd = do }

// Next moves to the next rows. It reports false at the end or on an error, and has then closed the scanner.
func (s *Scanner) Next() bool {
	s.releaseBatch()
	if s.elapsed.Load() != 0 {
		return false
	}
	if s.rest != nil {
		s.rows, s.batch, s.rest, s.err = s.rest.NumRows(), s.rest, nil, s.ctx.Err()
	} else {
		s.turn.Enter()
		defer s.turn.Leave()
		s.rows, s.batch, s.err = s.scan.Next()
	}
	if s.rows == 0 || s.err != nil {
		s.rows = 0
		s.Close()
		return false
	}
	if whole := s.batch; whole != nil && 0 < s.mostRows && s.mostRows < s.rows {
		s.rows, s.batch, s.rest = s.mostRows, whole.NewSlice(0, s.mostRows), whole.NewSlice(s.mostRows, s.rows)
		whole.Release()
	}
	return true
}

// Rows counts the current rows.
func (s *Scanner) Rows() int64 { return s.rows }

// Batch returns the current rows, which last until Next or Close. It is nil in a count.
func (s *Scanner) Batch() arrow.RecordBatch { return s.batch }

// Err returns what ended the scan early.
func (s *Scanner) Err() error { return s.err }

// Metric returns a count so far. Any goroutine may call it.
func (s *Scanner) Metric(m metrics.Metric) int64 {
	if m != metrics.ElapsedNs {
		return s.counters.Get(m)
	} else if elapsed := s.elapsed.Load(); elapsed != 0 {
		return elapsed
	}
	return int64(time.Since(s.began))
}

// Close stops the scan and frees what it holds. It may be called more than once.
func (s *Scanner) Close() {
	s.releaseBatch()
	s.batch, s.rest = s.rest, nil
	s.releaseBatch()
	if err := s.scan.Close(); s.err == nil {
		s.err = err
	}
	s.indexes.Close()
	s.stopProgress()
	first := s.elapsed.CompareAndSwap(0, max(1, int64(time.Since(s.began))))
	if first && s.onEnd != nil {
		s.onEnd()
	}
}

func (s *Scanner) releaseBatch() {
	if s.batch != nil {
		s.batch.Release()
		s.batch = nil
	}
}
