package winnow

import (
	"context"
	"errors"
	"io/fs"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/exec/indexer"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
)

// IndexOptions name the indexes to build or to drop.
type IndexOptions struct {
	// Columns get an index of their values. "a.b" is a struct's field, a list stands
	// for its elements, and any may be an expression such as "lower(email)".
	Columns []string
	// TextColumns get one of their trigrams, which finds substrings.
	TextColumns []string
	// OnProgress hears often how far a build has come, one call at a time and from any goroutine.
	OnProgress func(IndexProgress)
	// OnWarning is as in [Query].
	OnWarning func(message string)
	// OnDelete hears, one call at a time, of each segment that is deleted and had no file of the result, as when its files are gone.
	OnDelete func(segment string)
}

// IndexProgress is how far a build has come.
type IndexProgress struct {
	Files, FilesDone int
	// Fraction goes from 0 to 1.
	Fraction float64
}

// FileIndex describes the index of one of a dataset's files.
type FileIndex struct {
	File string `json:"file"`
	// Sidecar is the segment that covers the file.
	Sidecar string `json:"sidecar"`
	// State is "valid", "missing", or else why scans ignore it: "stale", "damaged" or "newer".
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Action is what a build or a drop did: "built", "kept", "dropped" or nothing.
	Action string `json:"action,omitempty"`
	// Bytes is the file's share of the segment, and Rows counts its rows.
	Bytes   int64         `json:"bytes"`
	Rows    int64         `json:"rows"`
	Columns []ColumnIndex `json:"columns"`
}

// ColumnIndex describes one index in a segment.
type ColumnIndex struct {
	// Column is as a filter writes it, and as it was called when it was indexed.
	Column string `json:"column"`
	// Kind is "values" or "trigrams", and Distinct counts those of the whole segment. Bytes is the file's share.
	Kind     string `json:"kind"`
	Distinct int64  `json:"distinct"`
	Bytes    int64  `json:"bytes"`
}

// BuildIndexes gives each file the named indexes, besides those that it has. With
// none named, it takes those that any file has. It reads only the files that are new or
// changed, merges small segments, and purges the values of files that are gone. Scans
// and other builds may go on meanwhile, and no segment is more readable than its files.
func (d *Dataset) BuildIndexes(ctx context.Context, opts IndexOptions) ([]FileIndex, error) {
	return d.changeIndexes(ctx, indexChange{IndexOptions: opts})
}

// DropIndexes removes all indexes on Columns, and the trigrams of TextColumns.
// With none named it deletes the index of all that lies under the sources. It always
// purges what scans ignore, and the values of files that are gone.
func (d *Dataset) DropIndexes(ctx context.Context, opts IndexOptions) ([]FileIndex, error) {
	return d.changeIndexes(ctx, indexChange{IndexOptions: opts, drop: true})
}

// BuildIndexes is [Engine.Open] and then [Dataset.BuildIndexes], except that it
// purges the files that are gone even if the sources cannot be opened.
func (e *Engine) BuildIndexes(ctx context.Context, opts Options, indexes IndexOptions, sources ...string) ([]FileIndex, error) {
	return e.changeIndexes(ctx, opts, indexChange{IndexOptions: indexes}, sources)
}

// DropIndexes is [Engine.Open] and then [Dataset.DropIndexes], except that it
// also serves sources that cannot be opened, such as a folder that has been emptied.
func (e *Engine) DropIndexes(ctx context.Context, opts Options, indexes IndexOptions, sources ...string) ([]FileIndex, error) {
	return e.changeIndexes(ctx, opts, indexChange{IndexOptions: indexes, drop: true}, sources)
}

// Indexes describes each file's index, by path. It reads only the lists of
// files, so damage elsewhere in a segment shows when it is used or rebuilt.
func (d *Dataset) Indexes(ctx context.Context) ([]FileIndex, error) {
	return describeIndexes(d.session.Indexer(d.session.Env(ctx, nil, nil), d.sources).List())
}

// indexChange is a build or a drop.
type indexChange struct {
	IndexOptions
	drop bool
}

func (c *indexChange) dropsAll() bool { return c.drop && len(c.Columns)+len(c.TextColumns) == 0 }

func (d *Dataset) indexer(ctx context.Context, change indexChange) *indexer.Dataset {
	x := d.session.Indexer(d.newEnv(ctx, change.OnWarning), d.sources)
	x.OnDelete = change.OnDelete
	if change.OnProgress != nil && !change.drop {
		x.OnProgress = func(p indexer.Progress) { change.OnProgress(IndexProgress(p)) }
	}
	return x
}

func (e *Engine) changeIndexes(ctx context.Context, opts Options, change indexChange, sources []string) ([]FileIndex, error) {
	d, err := e.newDataset(ctx, opts, sources)
	if err != nil {
		return nil, err
	}
	if err := d.connect(ctx); err != nil {
		d.session.Expect(nil, "") // a table that did not open says nothing of where its index is
		return d.sweepUnopened(ctx, change, err)
	}
	return d.changeIndexes(ctx, change)
}

func (d *Dataset) changeIndexes(ctx context.Context, change indexChange) ([]FileIndex, error) {
	x, opened := d.indexer(ctx, change), false
	look, act := x.Look, x.Build
	x.Look = func(again bool, use func(table.Snapshot) error) error {
		opened = false
		return look(again, func(snapshot table.Snapshot) error {
			opened = true
			return use(snapshot)
		})
	}
	if change.drop {
		act = x.Drop
	}
	statuses, err := act(change.Columns, change.TextColumns)
	if !opened {
		return d.sweepUnopened(ctx, change, err)
	}
	if err != nil && ctx.Err() == nil {
		_, _ = x.Sweep(false) // a failure is no reason to keep the values of files that are gone
	}
	return describeIndexes(statuses, err)
}

// sweepUnopened does what can be done for sources that failed to open with openErr. It returns that error unless nothing is left to do.
func (d *Dataset) sweepUnopened(ctx context.Context, change indexChange, openErr error) ([]FileIndex, error) {
	if errors.Is(openErr, ErrInvalid) || ctx.Err() != nil || d.session.HasCatalog() { // a name is no folder to sweep
		return nil, openErr
	}
	swept, err := d.indexer(ctx, change).Sweep(change.dropsAll())
	if err != nil && swept.SourcesExist {
		return nil, err
	}
	// Of several sources, one that is missing may be mistyped, whatever the others had.
	lone := len(d.sources) == 1
	spelledRight := lone && swept.Deleted > 0 || change.drop && swept.SourcesExist
	needsNoFile := change.dropsAll() || lone && errors.Is(openErr, fs.ErrNotExist)
	if err == nil && swept.Left == 0 && spelledRight && needsNoFile {
		return []FileIndex{}, nil
	}
	return nil, openErr
}

func describeIndexes(statuses []indexer.Status, err error) ([]FileIndex, error) {
	if err != nil {
		return nil, err
	}
	kinds := map[index.Kind]string{index.Values: "values", index.Trigrams: "trigrams"}
	return lists.Map(statuses, func(s indexer.Status) FileIndex {
		columns := lists.Map(s.Columns, func(c indexer.Column) ColumnIndex { return ColumnIndex{c.Name, kinds[c.Kind], c.Distinct, c.Size} })
		return FileIndex{s.File, s.Segment, s.State, s.Reason, s.Action, s.Size, s.Rows, columns}
	}), nil
}
