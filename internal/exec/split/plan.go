package split

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
)

// Query is what a plan depends on.
type Query struct {
	Filter *predicate.Filter
	// Columns are the top-level ones that are returned. Tested are those that the filter names.
	Columns, Tested []string
	// Parts are all that is wanted of nested columns.
	Parts schema.Parts
	Sizes
}

// Sizes say how finely to divide. Bytes are those to be read, as stored.
type Sizes struct {
	// Parallelism is how many splits to make, if each can have MinBytes.
	Parallelism        int
	MinBytes, MaxBytes int64
}

// Plan is a scan in splits.
type Plan struct {
	Schema *schema.Schema
	Pin    json.RawMessage
	Splits []Split
	// Rows is the most that the files whose rows were counted can give. OtherBytes is the size of the rest.
	Rows, OtherBytes int64
}

// New plans a query on the table as it is now. It adds to the metrics the files planned, and the row groups in no split.
func New(env *table.Env, t table.Table, q Query) (p *Plan, err error) {
	snapshot, err := t.Snapshot(env, table.Scope{Filter: q.Filter, Parts: q.Parts})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, snapshot.Close()) }()
	w, err := newWeigher(env, snapshot, q)
	if err != nil {
		return nil, err
	}
	request := table.Request{Columns: w.fields[:len(q.Columns)]}
	if len(q.Filter.Terms) > 0 {
		request.Sieve = table.NewSieve(env, w.planner)
	}
	planned, err := snapshot.Plan(request)
	if err != nil {
		return nil, err
	}
	request.Sieve.Finish(planned)
	// A merge that is left goes to its task whole, and that counts the inputs which it rules out.
	files := planned.Files()
	env.Metrics.Add(metrics.FilesPlanned, int64(len(files)))
	env.Metrics.Add(metrics.FilesPrunedIndex, int64(table.CountLeft(files)-len(files)))
	units, err := w.weigh(planned.Units)
	if err != nil {
		return nil, err
	}
	p = &Plan{Schema: snapshot.Schema()}
	if p.Pin, err = planned.Pin(); err != nil {
		return nil, err
	}
	for i := range units {
		u := &units[i]
		p.Rows, p.OtherBytes = p.Rows+u.rows, p.OtherBytes+u.uncounted
		_, u.part.Computed = planned.Units[i].(*table.Computed)
		if len(u.pieces) > 0 {
			if u.part.Ticket, err = planned.Ticket(i); err != nil {
				return nil, err
			}
		}
	}
	p.Splits = divide(units, q.Sizes)
	env.Metrics.Add(metrics.GroupsPrunedStatistics, leftOut(units, p.Splits))
	env.Metrics.Add(metrics.GroupsTotal, leftOut(units, p.Splits))
	return p, nil
}

// unit is a file, or the files of a merge.
type unit struct {
	part table.Part
	// pieces are the row groups that may match. If groups is 0, the unit is one piece that cannot be divided.
	pieces          []piece
	groups          int
	rows, uncounted int64
}

type piece struct {
	group  int
	weight int64
}

// divide cuts the line of all pieces at even intervals, and gives each piece to
// the side on which its middle lies. That keeps the source's order.
func divide(units []unit, sizes Sizes) (splits []Split) {
	var total int64
	for _, u := range units {
		total += lists.Sum(u.pieces, func(p piece) int64 { return p.weight })
	}
	width := max(1, int64(sizes.Parallelism))
	count := max(1, min(width, total/max(1, sizes.MinBytes)), (total-1)/max(1, sizes.MaxBytes)+1)
	if count > width && count < 4*width { // so that the last round of tasks is full
		count = (count + width - 1) / width * width
	}
	before, current := int64(0), int64(-1)
	for _, u := range units {
		for i, p := range u.pieces {
			at := int64(float64(before+p.weight/2) / float64(total) * float64(count))
			before += p.weight
			if at != current {
				splits = append(splits, nil)
			}
			split := &splits[len(splits)-1]
			if i == 0 || at != current {
				if u.groups > 0 {
					u.part.Groups = &table.GroupRange{First: p.group}
				}
				*split = append(*split, u.part)
			}
			current = at
			if u.groups > 0 {
				u.part.Groups.End = p.group + 1
			}
		}
	}
	return splits
}

// leftOut counts the row groups that are in no split.
func leftOut(units []unit, splits []Split) (groups int64) {
	for _, u := range units {
		groups += int64(u.groups)
	}
	for _, part := range slices.Concat(splits...) {
		if part.Groups != nil {
			groups -= int64(part.Groups.End - part.Groups.First)
		}
	}
	return groups
}
