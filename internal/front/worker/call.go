package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/exec/session"
	"github.com/winnow/winnow/internal/exec/split"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table/formats"
)

// request may come in several frames, each of which sets some of it.
type request struct {
	// Do is "open", "describe", "plan" or "read"; one of indexSteps; in a warehouse "list" or "find"; or in a REST catalog "namespaces" or "tables".
	Do      string
	Sources []string
	// Format names the table's, once an answer has told it. It is empty for plain files.
	Format  string
	Options map[string]string

	// Columns are returned, or are indexed as TextColumns are. Parts also has those that are only tested.
	Columns, TextColumns []string
	Parts                schema.Parts
	// A row must pass all of both. RuntimeFilters come from a join, once the scan has been planned.
	Filters, RuntimeFilters []condition
	// Limit, and the Order in which it takes rows, hold for each split.
	Limit *int64
	Order []orderTerm
	split.Sizes
}

// call is a request being answered.
type call struct {
	*worker
	replies
	request
	pin      json.RawMessage
	splits   []split.Split
	session  *session.Session
	counters metrics.Counters
	// coarsened: one of its scans has given a timestamp a coarser unit than the plan did.
	coarsened bool
}

func (c *call) readRequest(r io.Reader) error {
	for {
		kind, body, err := readFrame(r)
		switch {
		case err != nil || kind == endFrame:
			return err
		case kind == requestFrame:
			err = json.Unmarshal(body, &c.request)
		case kind == pinFrame:
			c.pin = body
		case kind == splitFrame:
			c.splits = append(c.splits, nil)
			err = json.Unmarshal(body, &c.splits[len(c.splits)-1])
		default:
			err = fault.New(fault.ErrInvalid, "the worker knows no frame of kind %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

func (c *call) run(ctx context.Context) error {
	options, err := parseOptions(c.Options)
	if err != nil {
		return err
	}
	// An index is the same whoever builds it, so Spark's types have no part in that.
	if c.session, err = c.engine.NewSession(ctx, options, !slices.Contains(indexSteps, c.Do)); err != nil {
		return err
	}
	if format := formats.Named(c.Format); format != nil {
		c.session.Expect(format, cmp.Or(c.Sources...))
	}
	switch c.Do {
	case "list":
		return c.list(ctx)
	case "namespaces", "tables":
		return c.browse(ctx, c.Do == "tables")
	case "find":
		return c.find(ctx)
	case "open":
		if err := c.open(ctx); err != nil {
			return err
		}
		return c.sendJSON(answerFrame, nameOf(c.session.Table.Format))
	case "describe":
		return c.describe(ctx)
	case "plan":
		return c.plan(ctx)
	case "read":
		return c.read(ctx)
	case "divide":
		return c.divide(ctx)
	case "index share":
		return c.indexShare(ctx)
	case "index":
		return c.index(ctx)
	}
	return fault.New(fault.ErrInvalid, "the worker cannot %q", c.Do)
}

func (c *call) filter() (*predicate.Filter, error) {
	f, err := c.session.Filter("")
	if err != nil {
		return nil, err
	}
	for _, each := range slices.Concat(c.Filters, c.RuntimeFilters) {
		e, err := each.expr()
		if err != nil {
			return nil, err
		}
		f.Add(e)
	}
	return f, nil
}

type planAnswer struct {
	Columns    []column `json:"columns"`
	Rows       int64    `json:"rows"`
	OtherBytes int64    `json:"otherBytes"`
}

// plan divides the source as it is now or, given a pin, what earlier splits hold.
func (c *call) plan(ctx context.Context) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	if c.pin != nil {
		c.session.Resume(c.pin, split.Rejoin(c.splits))
	} else if err = c.open(ctx); err != nil {
		return err
	}
	named := slices.Sorted(maps.Keys(c.Parts))
	env := c.newEnv(ctx)
	c.session.UseIndexes(env)
	defer env.Indexes.Close()
	p, err := split.New(env, c.session.Table.Table, split.Query{Filter: filter, Columns: c.Columns, Tested: named, Parts: c.Parts, Sizes: c.Sizes})
	if err != nil {
		return err
	}
	answer := planAnswer{Rows: p.Rows, OtherBytes: p.OtherBytes}
	for _, name := range named {
		trail, err := p.Schema.Find([]string{name})
		if err != nil {
			return err
		}
		described := c.columnOf(trail[0])
		if err := described.check(); err != nil {
			return err
		}
		answer.Columns = append(answer.Columns, described)
	}
	err = cmp.Or(c.sendJSON(answerFrame, answer), c.send(pinFrame, p.Pin))
	for _, each := range p.Splits {
		err = cmp.Or(err, c.sendJSON(splitFrame, each))
	}
	return err
}

func (c *call) sendMetrics() error {
	counts := map[string]int64{}
	for m, name := range metrics.Names {
		if n := c.counters.Get(metrics.Metric(m)); n != 0 {
			counts[name] = n
		}
	}
	return c.sendJSON(metricsFrame, counts)
}
