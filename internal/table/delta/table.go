// Package delta reads Delta Lake tables of reader versions 1 to 3.
//
//	_delta_log/ ─► segment ──────────► replay ──────► plan
//	               a checkpoint, and   the files      partitions, then statistics;
//	               the later commits   that are live  deletion vectors when a file is reached
//
// Only the log says which files are live. What is not implemented is refused
// by name, since ignoring it would give plausible wrong rows.
package delta

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/lake"
	"github.com/winnow/winnow/storage"
)

const logFolder = "_delta_log"

// Format registers Delta Lake.
var Format = &table.Format{
	Name: "delta", Title: "Delta Lake", Log: logFolder,
	Open:      open,
	Resume:    func(p table.Pinned) table.Table { return pinnedTable(p) },
	HowToSort: "run OPTIMIZE with a ZORDER BY",
}

// Table implements table.Table.
type Table struct {
	root lake.Place
	opts table.Options
	last atomic.Pointer[sighting]
}

// sighting is a state, and when it was last seen to be the one that is wanted.
type sighting struct {
	*state
	at time.Time
}

// state is one version of a table. It is safe for concurrent use.
type state struct {
	version int64
	segment segment
	// heads are what the checkpoint's files say, less the data files of those in Parquet.
	heads, commits     []*part
	protocol, metadata string
	schema             *tableSchema
	// scope tells this table from one at the same path of another server.
	scope string
	live  atomic.Pointer[liveSet]
}

func open(store storage.Store, path string, opts table.Options) (table.Table, error) {
	t := &Table{root: lake.Place{Store: store, Path: path}, opts: opts}
	switch {
	case opts.Tag != "":
		return nil, t.root.Blame(fault.New(fs.ErrNotExist, "a Delta table has no tags; choose a version with %v, or a time with %v", option.Snapshot, option.AsOf))
	case opts.Branch != "" && opts.Branch != "main":
		return nil, t.root.Blame(fault.New(fs.ErrNotExist, "a Delta table has no branches"))
	case opts.Snapshot < 0:
		return nil, fault.New(fault.ErrInvalid, "%v is %d, and Delta's versions begin at 0", option.Snapshot, opts.Snapshot)
	}
	return t, nil
}

// Forget implements table.Table.
func (t *Table) Forget() { t.last.Store(nil) }

// Snapshot implements table.Table.
func (t *Table) Snapshot(env *table.Env, scope table.Scope) (table.Snapshot, error) {
	last := t.last.Load()
	if last == nil || time.Since(last.at) > t.opts.MaxStaleness {
		r, next := &lake.Reader{Env: env}, &sighting{at: time.Now()}
		var err error
		if last != nil && t.isCurrent(r, last.state) {
			next.state = last.state
		} else if next.state, err = t.look(r, &t.opts); err != nil {
			return nil, t.root.Blame(err)
		}
		t.last.Store(next)
		last = next
	}
	return t.newSnapshot(env, last.state, scope), nil
}

// isCurrent spares a listing. A log is cleaned from its oldest end, so if a state's
// newest file is still there and the next commit is not, there has been none.
func (t *Table) isCurrent(r *lake.Reader, s *state) bool {
	newest := s.heads
	if len(s.commits) > 0 {
		newest = s.commits
	}
	known := newest[len(newest)-1].file
	var unchanged, isLast bool
	err := r.Env.Each(2, t.root.Store, func(i int) error {
		if i == 0 {
			now, err := r.Stat(known.place(), 0)
			unchanged = err == nil && now.Version != "" && now.Version == known.Version
		} else {
			isLast = t.opts.HasSnapshot || r.Lacks(t.root.Join(logFolder, commitName(s.version+1)))
		}
		return nil
	})
	return err == nil && unchanged && isLast
}

// look finds the version that is wanted.
func (t *Table) look(r *lake.Reader, opts *table.Options) (*state, error) {
	if first := firstToList(r, t.root.Join(logFolder), opts); first > 0 {
		if s, err := t.lookFrom(r, opts, first); err == nil {
			return s, nil
		}
	}
	return t.lookFrom(r, opts, 0)
}

func (t *Table) lookFrom(r *lake.Reader, opts *table.Options, first int64) (*state, error) {
	log, err := listLog(r, t.root.Join(logFolder), first)
	if err != nil {
		return nil, err
	}
	version := log.latest
	switch {
	case opts.Snapshot > log.latest:
		return nil, fault.New(fs.ErrNotExist, "the Delta table has no version %d; its latest is %d", opts.Snapshot, log.latest)
	case opts.HasSnapshot:
		version = opts.Snapshot
	case !opts.AsOf.IsZero():
		if version, err = log.versionAsOf(r, opts.AsOf); err != nil {
			return nil, err
		}
	}
	s, err := log.stateAt(r, version)
	if err != nil {
		return nil, err
	}
	s.schema, err = newTableSchema(s.protocol, s.metadata, r.Env.SchemaOptions.MaxDepth)
	return s, err
}

// despiteCleaning calls read, and again on another way to the same version if a file of the log has gone.
// A checkpoint is read only as queries need it, and writers clean it away once there is a newer one.
func (s *snapshot) despiteCleaning(read func() error) error {
	err := read()
	if s.heads == nil || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fault.ErrChanged) {
		return err
	}
	s.table.Forget()
	fresh, failure := s.table.look(s.Reader, &table.Options{Snapshot: s.version, HasSnapshot: true})
	if failure != nil || fresh.schema.id != s.schema.id {
		return err
	}
	s.state = fresh
	s.Env.Trace.Retract(plan.Partition, plan.Statistics)
	return read()
}

// stateAt reads a version's protocol and metadata. It passes over a checkpoint
// that cannot be read, as one that is being written cannot, if the log has another way there.
func (l *listing) stateAt(r *lake.Reader, version int64) (*state, error) {
	var damage error
	for checkpoints := l.checkpoints; ; {
		seg, err := l.segmentTo(version, checkpoints)
		if err != nil {
			return nil, cmp.Or(damage, err)
		}
		s := &state{version: version, segment: seg}
		if s.heads, err = loadParts(r, seg.checkpoint.files, loadHead); err == nil {
			if err = s.loadCommits(r); err != nil {
				return nil, err
			}
			return s, nil
		}
		if !errors.Is(err, fault.ErrNotParquet) && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		damage = cmp.Or(damage, err)
		checkpoints = checkpoints[1+slices.IndexFunc(checkpoints, func(c checkpoint) bool { return c.name == seg.checkpoint.name }):]
	}
}

func (s *state) loadCommits(r *lake.Reader) (err error) {
	if s.commits, err = loadParts(r, s.segment.commits, loadCommit); err != nil {
		return err
	}
	all := slices.Concat(s.heads, s.commits)
	for _, p := range all {
		s.protocol, s.metadata = cmp.Or(p.protocol, s.protocol), cmp.Or(p.metadata, s.metadata)
	}
	s.scope = all[0].file.Version
	if s.protocol == "" {
		return fault.Corrupt("the Delta log has no protocol up to version %d", s.version)
	}
	return nil
}
