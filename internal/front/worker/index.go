package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/exec/indexer"
)

// indexSteps are the requests of a build, in their order. Tasks ask for the second, and the driver for the others.
var indexSteps = []string{"divide", "index share", "index"}

// division is also a part of the later requests of its build.
type division struct {
	Format      string   `json:"format"`
	Columns     []string `json:"columns"`
	TextColumns []string `json:"textColumns"`
	// Files counts those in the shares.
	Files int `json:"files"`
}

// divide sends the shares of a build, as plan does splits.
func (c *call) divide(ctx context.Context) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	dataset := c.session.Indexer(c.newEnv(ctx), c.Sources)
	shares, err := dataset.Divide(c.Columns, c.TextColumns, c.Parallelism)
	if err != nil {
		return c.sweep(dataset, err)
	}
	answer := division{nameOf(c.session.Table.Format), shares.Columns, shares.TextColumns, shares.Files}
	err = cmp.Or(c.sendJSON(answerFrame, answer), c.send(pinFrame, shares.Pin))
	for _, parts := range shares.Parts {
		err = cmp.Or(err, c.sendJSON(splitFrame, parts))
	}
	return err
}

func (c *call) indexShare(ctx context.Context) error {
	c.session.Resume(c.pin, slices.Concat(c.splits...))
	return c.session.Indexer(c.newEnv(ctx), c.Sources).BuildShare(c.Columns, c.TextColumns)
}

type indexSummary struct {
	Files int `json:"files"`
	// Built counts the files that the shares had left.
	Built    int   `json:"built"`
	Segments int   `json:"segments"`
	Bytes    int64 `json:"bytes"`
}

// index ends a build.
func (c *call) index(ctx context.Context) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	dataset := c.session.Indexer(c.newEnv(ctx), c.Sources)
	statuses, err := dataset.Build(c.Columns, c.TextColumns)
	if err != nil {
		return c.sweep(dataset, err)
	}
	summary, segments := indexSummary{Files: len(statuses)}, map[string]bool{}
	for _, s := range statuses {
		if s.Action == indexer.Built {
			summary.Built++
		}
		segments[s.Segment] = true
		summary.Bytes += s.Size
	}
	summary.Segments = len(segments)
	return c.sendJSON(answerFrame, summary)
}

// sweep returns a build's failure, which is no reason to keep the values of files that are gone.
func (c *call) sweep(dataset *indexer.Dataset, failure error) error {
	if !errors.Is(failure, fault.ErrInvalid) && dataset.Env.Ctx.Err() == nil && !c.session.HasCatalog() {
		_, _ = dataset.Sweep(false)
	}
	return failure
}
