// Package paimon reads Apache Paimon tables whose data files are Parquet.
//
//	snapshot ─► manifest lists ─► sidecars ─► manifests ─► live files ─► sections
//	            bucket and        blocks      partition,   statistics    a file on its own, or
//	            partition ranges              bucket, key                files to merge or cast
//
// Only metadata says which files are live. What is not implemented is refused
// by name, since ignoring it would give plausible wrong rows.
package paimon

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/lake"
	"github.com/winnow/winnow/storage"
)

// Format registers Apache Paimon.
var Format = &table.Format{
	Name: "paimon", Title: "Apache Paimon", Log: "schema",
	Marks: func(name string) bool {
		id, ok := strings.CutPrefix(name, "schema-")
		return ok && id != "" && strings.Trim(id, "0123456789") == ""
	},
	Open:      open,
	Resume:    func(p table.Pinned) table.Table { return pinnedTable(p) },
	HowToSort: "if the table is append-only, compact it with a sort by",
}

// Table implements table.Table.
type Table struct {
	// branch holds the schemas, snapshots and tags. All else is under root.
	root, branch lake.Place
	opts         table.Options
	last         atomic.Pointer[state]
}

func open(store storage.Store, path string, opts table.Options) (table.Table, error) {
	t := &Table{root: lake.Place{Store: store, Path: path}, branch: lake.Place{Store: store, Path: path}, opts: opts}
	for _, name := range []string{opts.Tag, opts.Branch} {
		if name != "" && !plainName(name) {
			return nil, fault.New(fault.ErrInvalid, "%q cannot name a tag or a branch", name)
		}
	}
	if opts.HasSnapshot && opts.Snapshot < 1 {
		return nil, fault.New(fault.ErrInvalid, "%v is %d, and Paimon's ids begin at 1", option.Snapshot, opts.Snapshot)
	}
	if opts.Branch != "" && opts.Branch != "main" {
		t.branch = t.root.Join("branch", "branch-"+opts.Branch)
	}
	return t, nil
}

// commit is a file in snapshot/ or tag/.
type commit struct {
	Version                                     int
	CommitKind                                  string
	ID, SchemaID, TimeMillis                    int64
	BaseManifestList, DeltaManifestList         string
	BaseManifestListSize, DeltaManifestListSize int64
	IndexManifest                               string
}

// state is what one look at a table found.
type state struct {
	seen time.Time
	// commit is nil for a table with no snapshot.
	commit *commit
	// schemaOnly: no one has looked for the commit.
	schemaOnly  bool
	schemaFiles map[int64]storage.Object
	schema      *tableSchema
	scope       string
	// pinned are schemas that came with a split.
	pinned map[int64]*tableSchema
	// hashIsSound came with them.
	hashIsSound bool
}

// Forget implements table.Table.
func (t *Table) Forget() { t.last.Store(nil) }

// Snapshot implements table.Table.
func (t *Table) Snapshot(env *table.Env, scope table.Scope) (table.Snapshot, error) {
	s := t.last.Load()
	if s == nil || time.Since(s.seen) > t.opts.MaxStaleness {
		travels, keeps := t.opts.Travels(), t.opts.MaxStaleness > 0
		var err error
		if s, err = t.look(&lake.Reader{Env: env}, travels, scope.Filter != nil || travels || keeps || env.Units != nil); err != nil {
			return nil, err
		}
		if keeps {
			t.last.Store(s)
		}
	}
	return t.newSnapshot(env, s, scope), nil
}

// look finds the schema, and with wantRows the commit.
func (t *Table) look(r *lake.Reader, travels, wantRows bool) (*state, error) {
	s := &state{seen: time.Now(), schemaOnly: !wantRows}
	err := r.Env.Each(2, t.root.Store, func(i int) (err error) {
		if i == 0 {
			s.schemaFiles, err = t.listSchemas(r)
		} else if wantRows {
			s.commit, err = t.findCommit(r)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(s.schemaFiles))
	s.scope = s.schemaFiles[ids[0]].Version
	newest := ids[len(ids)-1]
	if s.commit != nil {
		newest = max(newest, s.commit.SchemaID)
	}
	if s.schema, err = t.loadSchema(r, s, newest); err == nil && travels {
		var then *tableSchema
		if then, err = t.loadSchema(r, s, s.commit.SchemaID); err == nil {
			s.schema = then.withOptionsOf(s.schema)
		}
	}
	if err == nil {
		err = s.schema.refuse(r.Env.SchemaOptions.Options)
	}
	return s, t.root.Blame(err)
}

func (t *Table) listSchemas(r *lake.Reader) (map[int64]storage.Object, error) {
	files, err := numbered(r, t.branch.Join("schema"), "schema")
	switch {
	case len(files) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist):
		return files, err
	case t.branch.Path != t.root.Path:
		return nil, t.root.Blame(fault.New(fs.ErrNotExist, "the Paimon table has no branch %q", t.opts.Branch))
	}
	return nil, t.root.Blame(fault.New(fs.ErrNotExist, "the Paimon table has no schema"))
}

func (t *Table) loadSchema(r *lake.Reader, s *state, id int64) (*tableSchema, error) {
	if pinned := s.pinned[id]; pinned != nil {
		return pinned, nil
	}
	p := t.branch.Join("schema", "schema-"+strconv.FormatInt(id, 10))
	obj, listed := s.schemaFiles[id]
	if !listed { // it may be newer than the listing
		var err error
		if obj, err = r.Stat(p, lake.UsualSize); err != nil {
			return nil, err
		}
	}
	parsed, err := cache.Load(r.Env.Ctx, r.Env.Cache, lake.Key(p.Path, obj.Version), func() (*tableSchema, int, error) {
		data, err := r.ReadRange(p.Store, obj, 0, obj.Size)
		if err != nil {
			return nil, 0, err
		}
		parsed, err := parseSchema(data)
		return parsed, 16 * len(data), err
	})
	return parsed, p.Blame(err)
}

func (t *Table) snapshotFile(id int64) lake.Place {
	return t.branch.Join("snapshot", "snapshot-"+strconv.FormatInt(id, 10))
}

func (t *Table) findCommit(r *lake.Reader) (*commit, error) {
	p, what := t.snapshotFile(t.opts.Snapshot), "snapshot "+strconv.FormatInt(t.opts.Snapshot, 10)
	if t.opts.Tag != "" {
		p, what = t.branch.Join("tag", "tag-"+t.opts.Tag), "tag "+strconv.Quote(t.opts.Tag)
	} else if !t.opts.AsOf.IsZero() {
		return t.commitAsOf(r)
	} else if !t.opts.HasSnapshot {
		return t.latestCommit(r)
	}
	c, err := readCommit(r, p)
	if errors.Is(err, fs.ErrNotExist) {
		err = t.root.Blame(fault.New(fs.ErrNotExist, "the Paimon table has no %s", what))
	}
	return c, err
}

// commitAsOf finds the last snapshot at or before a time by halving, as Paimon does.
func (t *Table) commitAsOf(r *lake.Reader) (*commit, error) {
	files, err := numbered(r, t.branch.Join("snapshot"), "snapshot")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found *commit
	var earliest time.Time
	for ids := slices.Sorted(maps.Keys(files)); len(ids) > 0; {
		middle := len(ids) / 2
		c, err := readCommit(r, t.snapshotFile(ids[middle]))
		if err != nil {
			return nil, err
		}
		if at := time.UnixMilli(c.TimeMillis); at.After(t.opts.AsOf) {
			earliest, ids = at, ids[:middle]
		} else {
			found, ids = c, ids[middle+1:]
		}
	}
	if found == nil {
		return nil, t.root.Blame(lake.NoneAsOf("Paimon", t.opts.AsOf, earliest))
	}
	return found, nil
}

// latestCommit trusts the hint only if its snapshot is there and the next is not.
func (t *Table) latestCommit(r *lake.Reader) (*commit, error) {
	hint, _ := r.ReadWhole(t.branch.Join("snapshot", "LATEST"), 0)
	if id, err := strconv.ParseInt(strings.TrimSpace(string(hint)), 10, 63); err == nil {
		var c *commit
		var isLast bool
		err = r.Env.Each(2, t.root.Store, func(i int) (err error) {
			if i == 0 {
				c, err = readCommit(r, t.snapshotFile(id))
			} else {
				isLast = r.Lacks(t.snapshotFile(id + 1))
			}
			return err
		})
		if err == nil && isLast {
			return c, nil
		}
	}
	files, err := numbered(r, t.branch.Join("snapshot"), "snapshot")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if len(files) == 0 {
		return nil, nil
	}
	return readCommit(r, t.snapshotFile(slices.Max(slices.Collect(maps.Keys(files)))))
}

func readCommit(r *lake.Reader, p lake.Place) (*commit, error) {
	data, err := r.ReadWhole(p, 0)
	if err != nil {
		return nil, err
	}
	c := new(commit)
	switch err = json.Unmarshal(data, c); {
	case err != nil:
		err = fault.Corrupt("the snapshot cannot be read: %v", err)
	case c.Version > newestFormatVersion:
		err = fault.Unsupported("version %d of Paimon's snapshot", c.Version)
	case !plainName(c.BaseManifestList) || !plainName(c.DeltaManifestList) || !plainName(cmp.Or(c.IndexManifest, "none")):
		err = fault.Corrupt("the snapshot does not name its manifest lists")
	}
	return c, p.Blame(err)
}

// numbered lists the files named prefix-N in a folder.
func numbered(r *lake.Reader, dir lake.Place, prefix string) (map[int64]storage.Object, error) {
	r.Env.CountLookup(dir.Store)
	objects, err := dir.Store.List(r.Env.Ctx, dir.Path)
	found := map[int64]storage.Object{}
	for _, obj := range objects {
		digits, ok := strings.CutPrefix(location.Base(obj.Path), prefix+"-")
		if id, err := strconv.ParseUint(digits, 10, 63); ok && err == nil && !obj.Dir {
			found[int64(id)] = obj
		}
	}
	return found, dir.Blame(err)
}
