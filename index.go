package winnow

import (
	"context"

	"github.com/winnow/winnow/internal/index"
	"github.com/winnow/winnow/internal/index/build"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/plan"
	"github.com/winnow/winnow/internal/table"
)

// DefaultIndexScale is the default of both scales of the "scale" policy.
const DefaultIndexScale = plan.DefaultIndexScale

func (o *Options) indexRules() (plan.IndexRules, error) {
	return plan.ParseIndexRules(o.IndexPolicy, o.SkipRangeIndexScale, o.SkipPredicateIndexScale)
}

// useIndexes lets a scan find sidecars.
func (d *Dataset) useIndexes(env *table.Env) {
	if d.indexRules.Policy != plan.Never && !d.disabled.Has(plan.Index) {
		env.Indexes = &plan.Indexes{IndexRules: d.indexRules, Finder: index.Finder{Home: d.indexHome}, Threads: env.Threads, Warner: env}
	}
}

// IndexOptions name the indexes to build or to drop.
type IndexOptions struct {
	// Columns get an index of their values. "a.b" is a struct's field.
	Columns []string
	// TextColumns get one of their trigrams, which finds substrings.
	TextColumns []string
	// OnProgress hears often how far a build has come, one call at a time and from any goroutine.
	OnProgress func(IndexProgress)
	// OnWarning is as in [Query].
	OnWarning func(message string)
}

// IndexProgress is how far a build has come.
type IndexProgress struct {
	Files, FilesDone int
	// Fraction goes from 0 to 1.
	Fraction float64
}

// FileIndex describes the sidecar of one of a dataset's files.
type FileIndex struct {
	File    string `json:"file"`
	Sidecar string `json:"sidecar"`
	// State is "valid", "missing", or else why scans ignore it: "stale", "damaged" or "newer".
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Action is what a build or a drop did: "built", "kept", "dropped" or nothing.
	Action string `json:"action,omitempty"`
	// Bytes is the sidecar's size, and Rows counts the file's.
	Bytes   int64         `json:"bytes"`
	Rows    int64         `json:"rows"`
	Columns []ColumnIndex `json:"columns"`
}

// ColumnIndex describes one index in a sidecar.
type ColumnIndex struct {
	// Column is as a filter writes it, and as it was called when it was indexed.
	Column string `json:"column"`
	// Kind is "values" or "trigrams", and Distinct counts them.
	Kind     string `json:"kind"`
	Distinct int64  `json:"distinct"`
	Bytes    int64  `json:"bytes"`
}

// BuildIndexes gives each file a sidecar with the named indexes, besides those
// that it has. With none named, it takes those of the sidecars that exist. It
// rewrites only what is missing, stale or damaged, and deletes the sidecars of
// files that are gone. Each sidecar is replaced all at once, so scans may go on.
func (d *Dataset) BuildIndexes(ctx context.Context, opts IndexOptions) ([]FileIndex, error) {
	defer d.indexHome.Forget()
	return d.maintainIndexes(ctx, opts.OnWarning, func(files *build.Dataset) ([]build.Status, error) {
		return files.Build(opts.Columns, opts.TextColumns, func(p build.Progress) {
			if opts.OnProgress != nil {
				opts.OnProgress(IndexProgress(p))
			}
		})
	})
}

// DropIndexes removes all indexes on Columns, and the trigrams of TextColumns.
// With none named it deletes the sidecars. It always deletes those that scans ignore.
func (d *Dataset) DropIndexes(ctx context.Context, opts IndexOptions) ([]FileIndex, error) {
	defer d.indexHome.Forget()
	return d.maintainIndexes(ctx, opts.OnWarning, func(files *build.Dataset) ([]build.Status, error) {
		return files.Drop(opts.Columns, opts.TextColumns, d.indexHome.Table != "")
	})
}

// Indexes describes each file's sidecar, by path. It reads only their manifests,
// so damage elsewhere in one shows when it is used or rebuilt.
func (d *Dataset) Indexes(ctx context.Context) ([]FileIndex, error) {
	return d.maintainIndexes(ctx, func(string) {}, (*build.Dataset).List)
}

func (d *Dataset) maintainIndexes(ctx context.Context, warn func(string), do func(*build.Dataset) ([]build.Status, error)) ([]FileIndex, error) {
	var statuses []build.Status
	env := d.newEnv(ctx, new(metrics.Counters), warn)
	err := d.withSnapshot(env, func(snapshot table.Snapshot) error {
		files, err := build.Open(env, snapshot, d.indexHome)
		if err == nil {
			statuses, err = do(files)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	described := make([]FileIndex, len(statuses))
	for i, s := range statuses {
		described[i] = FileIndex{s.File, s.Sidecar, s.State, s.Reason, s.Action, s.Size, s.Rows, []ColumnIndex{}}
		for _, section := range s.Sections {
			kind := map[index.Kind]string{index.Values: "values", index.Trigrams: "trigrams"}[section.Kind]
			described[i].Columns = append(described[i].Columns, ColumnIndex{section.Name, kind, section.Distinct(), section.Length})
		}
	}
	return described, nil
}
