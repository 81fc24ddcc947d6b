package scan

import (
	"cmp"
	"sync"

	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// resources are what all the pipelines of one scan share.
type resources struct {
	env       *table.Env
	workers   *Workers
	places    places
	allocator arrowmemory.Allocator
	resting   *resting
	// planOnly stops every pipeline short of reading data pages.
	planOnly bool
	// scattered says that rows are picked by position.
	scattered bool

	mu sync.Mutex
	// readings has a request for each table.Reading, which the inputs of many merges share.
	readings map[*table.Reading]*request
	// failure is an error from releasing a file that no step was there to report.
	failure error
}

func (r *resources) noteFailure(err error) {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failure = cmp.Or(r.failure, err)
	}
}

func (r *resources) requestFor(reading *table.Reading) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readings[reading] == nil {
		r.readings[reading] = newRequest(reading.Schema, reading.Filter, nil)
	}
	return r.readings[reading]
}

// binder binds a method's requests, of which the first has the filter, for an index that knows the files' schema.
func (r *resources) binder(requests []*request) table.Binder {
	return func(path string, manner table.Manner, stored *schema.Schema) (planner *plan.Planner, fits bool) {
		own := requests
		if manner.Reading != nil {
			own = []*request{r.requestFor(manner.Reading)}
		}
		fits = true
		for _, each := range own {
			b, err := each.bind(r.env, path, stored, manner.Layout)
			if err != nil {
				return nil, false
			}
			planner, fits = cmp.Or(planner, &b.planner), fits && !b.outgrown && b.dropped == ""
		}
		return planner, fits
	}
}

// pipeline runs the tasks that serve one request, and gives their rows to a sink. A scan has
// a main one. A search for top rows, their fetch, and each input of a merge have their own.
type pipeline struct {
	*resources
	*request
	sink       Sink
	batchBytes int64
	scheduler  scheduler
}

func newPipeline(shared *resources, r *request, sink Sink, batchBytes int64) *pipeline {
	p := &pipeline{resources: shared, request: r, sink: sink, batchBytes: batchBytes}
	p.scheduler.workers, p.scheduler.budget = shared.workers, shared.env.Budget
	p.scheduler.places, p.scheduler.turn = shared.places, shared.env.Turn
	p.scheduler.wanted.Store(r.limit)
	return p
}

// inner returns a pipeline that has no tasks yet, and works as p does.
func (p *pipeline) inner(r *request, unordered bool) *pipeline {
	inner := newPipeline(p.resources, r, Batches, p.batchBytes)
	inner.scheduler.waiters, inner.scheduler.lookahead = p.scheduler.waiters, p.scheduler.lookahead
	inner.scheduler.unordered = unordered
	inner.scheduler.start()
	return inner
}
