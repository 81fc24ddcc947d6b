//go:build cgo && unix

package main

import (
	"context"
	"sync"

	"github.com/winnow/winnow"
)

// What a request does with a dataset's indexes. The Python package's _index.py mirrors them.
const (
	listIndexes = iota
	buildIndexes
	dropIndexes
	askProgress
)

// builds has the latest progress of each running build, by the number that its caller gave it.
var builds sync.Map

func (c *call) index(ctx context.Context) (err error) {
	action, build := c.args.int(), c.args.int()
	c.warnings = new(warnings)
	options := winnow.IndexOptions{Columns: c.args.texts(), TextColumns: c.args.texts(), OnWarning: c.warnings.add}
	var files []winnow.FileIndex
	switch action {
	case listIndexes:
		files, err = c.dataset().Indexes(ctx)
	case buildIndexes:
		defer builds.Delete(build)
		options.OnProgress = func(p winnow.IndexProgress) { builds.Store(build, p.Fraction) }
		files, err = c.dataset().BuildIndexes(ctx, options)
	case dropIndexes:
		files, err = c.dataset().DropIndexes(ctx, options)
	case askProgress:
		fraction, _ := builds.Load(build)
		return c.replyJSON(fraction)
	}
	if err != nil {
		return err
	}
	return c.replyJSON(files)
}
