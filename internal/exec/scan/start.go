package scan

import (
	"context"
	"slices"

	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
)

// launch starts a scan, again and again until its schema holds all that it returns. See trial.go.
type launch struct {
	env       *table.Env
	ctx       context.Context // the caller's, which each attempt wraps
	workers   *Workers
	allocator arrowmemory.Allocator
	table     table.Table
	snapshot  table.Snapshot

	// plan is the last attempt's plan, and files are those of its units.
	plan     *table.Plan
	files    []*table.File
	restarts int
	// rehearsed says that the units of all timestamps are known to hold the query's rows.
	rehearsed bool
}

// Start checks a query against the table as it is now, and settles the schema of its rows.
// Where that takes no reading, reading begins with Next.
func Start(env *table.Env, workers *Workers, allocator arrowmemory.Allocator, t table.Table, q Query) (s *Scan, err error) {
	l := &launch{env: env, ctx: env.Ctx, workers: workers, allocator: allocator, table: t}
	q.Filter.ChargeTo(env.Ctx, env.Budget)
	err = fault.Guard(func() (err error) {
		s, err = l.settle(q)
		return err
	})
	if err != nil {
		_ = l.closeSnapshot()
		q.Filter.Release()
		return nil, err
	}
	return s, nil
}

func (l *launch) closeSnapshot() error {
	snapshot := l.snapshot
	l.snapshot = nil
	if snapshot == nil {
		return nil
	}
	return snapshot.Close()
}

// begin makes one attempt, and reads nothing yet.
func (l *launch) begin(q Query) (s *Scan, err error) {
	env, selective := l.env, len(q.Filter.Terms) > 0 && q.Limit != 0
	awaitScout := func() {}
	if selective && env.Indexes != nil {
		awaitScout = env.Indexes.Finder.Scout()
		defer awaitScout()
	}
	if l.snapshot == nil {
		snapshot, err := l.table.Snapshot(env, table.Scope{Filter: q.Filter, Parts: q.Parts})
		if err != nil {
			return nil, err
		}
		l.snapshot = snapshot
	}
	var output *request
	var unordered bool
	s = &Scan{table: l.table, snapshot: l.snapshot, filter: q.Filter, left: q.Limit}
	err = table.Resolve(l.snapshot, func() error {
		whole := l.snapshot.Schema().InUnits(env.Units)
		found, err := resolve(q, whole)
		if err != nil {
			return err
		}
		output, unordered = newRequest(whole, q.Filter, found.trails), found.unordered
		output.limit = q.Limit
		output.rename(found.names)
		if q.Counted {
			if s.method, err = newCounting(output); err != nil {
				return err
			}
		} else if q.picks() {
			s.method = newPicking(output, q.Pick)
		} else if found.order == nil {
			s.method = sourceOrder{output}
		} else {
			s.method = newRanking(output, found)
		}
		return l.check(s.method.requests())
	})
	if err != nil {
		return nil, err
	}
	shared, needs := l.newResources(q), s.method.needs()
	// The meaning of a column on which files disagree is taken from those that are planned.
	if selective && !slices.ContainsFunc(output.roots(), (*schema.Field).HasDiscord) {
		needs.Sieve = table.NewSieve(env, shared.binder(s.method.requests()))
	}
	if l.plan, err = l.snapshot.Plan(needs); err != nil {
		return nil, err
	}
	needs.Sieve.Finish(l.plan)
	l.files = l.plan.Files()
	if err := l.describe(s, q, output); err != nil {
		return nil, err
	}
	awaitScout() // which reads env.Ctx
	env.Ctx, s.cancel = context.WithCancel(l.ctx)
	s.main = l.mainPipeline(shared, q, output, unordered)
	s.main.scheduler.start(s.method.firstTask(s.main, l.plan.Units))
	return s, nil
}

// check binds requests to a sample file, so that a faulty query fails even if it reads no file.
func (l *launch) check(requests []*request) error {
	path, sample := l.snapshot.Sample()
	for _, r := range requests {
		if _, err := r.bind(l.env, path, sample, nil); err != nil {
			return err
		}
	}
	return nil
}

func (l *launch) newResources(q Query) *resources {
	return &resources{
		env: l.env, workers: l.workers, places: l.workers.newPlaces(), allocator: l.allocator,
		resting: newResting(l.env.Budget), planOnly: q.PlanOnly, readings: map[*table.Reading]*request{},
	}
}

func (l *launch) mainPipeline(shared *resources, q Query, output *request, unordered bool) *pipeline {
	batchBytes := int64(usualBatchBytes)
	if limit := l.env.Budget.Limit(); limit > 0 {
		batchBytes = min(batchBytes, limit/16)
	}
	p := newPipeline(shared, output, q.Sink, batchBytes)
	l.env.Metrics.Add(metrics.FilesPlanned, int64(table.CountLeft(l.files)))
	// Each computed unit is one long task. In order, all but the first would soon have to wait.
	p.scheduler.unordered = unordered || slices.ContainsFunc(l.plan.Units, func(u table.Unit) bool {
		_, computed := u.(*table.Computed)
		return computed
	})
	p.scheduler.lookahead = batchesAhead * usualBatchBytes * int64(l.workers.Threads)
	if slices.ContainsFunc(l.files, func(f *table.File) bool { return source.IsRemote(f.Store) }) {
		p.scheduler.waiters = l.env.Waiters()
	}
	return p
}

// abandon ends an attempt of which no row has got out.
func (l *launch) abandon(s *Scan) {
	s.stop()
	l.env.Ctx = l.ctx
	l.restarts++
	forgetOutcomes(l.env)
}

// forgetOutcomes keeps of a scan's metrics and trace only the work that it did.
func forgetOutcomes(env *table.Env) {
	env.ForgetReads()
	work := []metrics.Metric{
		metrics.ReadRequests, metrics.BytesRead, metrics.BytesDecompressed, metrics.PagesRead, metrics.PagesDecompressed,
		metrics.FootersParsed, metrics.ManifestsOpened, metrics.ManifestSidecarsOpened,
	}
	for m := range env.Metrics {
		if !slices.Contains(work, metrics.Metric(m)) {
			env.Metrics[m].Store(0)
		}
	}
	env.Trace.Reset()
}
