// Package files is the table that plain Parquet files make: named one by one,
// by folder or by glob, with Hive partitions and with schemas that drift.
package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// Source is a file, a folder or a glob.
type Source struct {
	Store storage.Store
	Path  string
}

// SchemaSource says which files a table's schema is taken from.
type SchemaSource uint8

// The choices. The first and last files by path always count.
const (
	FromFilesRead SchemaSource = iota
	FromEnds
	FromAllFiles
)

// Options are the user's choices for a Table.
type Options struct {
	Schema SchemaSource
	// BasePath is a folder above the sources, below which folders count as partitions.
	BasePath string
	// RawFiles reads files whatever a table format's log says of them.
	RawFiles bool
	// TextAsText compares a partition column that is returned as text letter by
	// letter, for an engine that goes by the returned type.
	TextAsText bool
	// MaxStaleness is how long what was learned of files and folders is taken to hold.
	MaxStaleness time.Duration
}

// Table implements table.Table.
type Table struct {
	sources []Source
	// formats are the kinds of log that keep a folder from being read as it is.
	formats []*table.Format
	opts    Options

	// detected is what Detect has learned, until a snapshot takes it.
	detected atomic.Pointer[listings]
	// lone is the one local file that the table last was.
	lone atomic.Pointer[[]place]

	ends       atomic.Pointer[mergedEnds]
	lastSchema atomic.Pointer[schema.Schema]
	// logsAbove has what was found in the remote folders above the sources.
	logsAbove *memo[*tableLog]

	mu         sync.Mutex
	listings   *listings // kept only within MaxStaleness
	remoteFile remoteFile
	// folders are the remote sources that have proved to be folders. Listing one again shows that it still is.
	folders sync.Map
	// landmarks has, for each root, paths that divide the listing of its tree into pages.
	landmarks sync.Map

	typed typedTables
}

// New returns the table of the given sources.
func New(sources []Source, formats []*table.Format, opts Options) *Table {
	return &Table{sources: sources, formats: append(slices.Clip(formats), sinkLog), opts: opts, logsAbove: new(memo[*tableLog])}
}

// Connect finds the stores of paths and URLs.
func Connect(ctx context.Context, paths []string, storageOptions storage.Options) ([]Source, error) {
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, fault.New(fault.ErrInvalid, "a source is needed: a file, a folder, a glob or a URL")
	}
	sources := make([]Source, len(paths))
	for i, path := range paths {
		store, err := storage.Connect(ctx, path, storageOptions)
		if err != nil {
			return nil, fault.InFile(err, storage.Redact(path))
		}
		sources[i] = Source{store, path}
	}
	return sources, nil
}

// Forget implements table.Table.
func (t *Table) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listings = nil
	t.folders.Clear()
}

func (t *Table) currentListings() *listings {
	if first := t.detected.Swap(nil); first != nil {
		return first
	}
	if t.opts.MaxStaleness <= 0 {
		return new(listings)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listings == nil || time.Since(t.listings.since) > t.opts.MaxStaleness {
		t.listings = &listings{since: time.Now()}
	}
	return t.listings
}

// Snapshot implements table.Table.
func (t *Table) Snapshot(env *table.Env, scope table.Scope) (table.Snapshot, error) {
	s, err := t.look(env, scope.Filter)
	if err != nil {
		return nil, err
	}
	s.prune(scope.Parts)
	return s, nil
}

func (t *Table) look(env *table.Env, filter *predicate.Filter) (*snapshot, error) {
	// Opening a local file checks its version, so one that has not changed needs no other look.
	// That spares each query the search of every folder above the file for a table's log.
	if known := t.lone.Load(); known != nil {
		s := &snapshot{table: t, env: env, filter: filter, roots: *known}
		if s.openOnly() == nil {
			s.warnOfTable(&s.roots[0])
			return s, nil
		}
		_ = s.Close()
		t.lone.Store(nil)
	}
	for tries := 1; ; tries++ {
		s := &snapshot{table: t, env: env, filter: filter, listings: t.currentListings()}
		err := s.start()
		if err == nil {
			if s.only != nil && s.only.Store == storage.Local && s.only.Object.Version != "" {
				t.lone.Store(new(s.roots))
			}
			s.noteFirstLandmarks()
			return s, nil
		}
		_ = s.Close()
		t.Forget()
		// A file was replaced between being listed and being opened, or a folder by a file.
		stale := errors.Is(err, fault.ErrChanged) || s.assumed.Load() && errors.Is(err, fs.ErrNotExist)
		if !stale || tries == 5 {
			return nil, err
		}
	}
}

// findRoots resolves each source to a file, or to a folder with a pattern for what lies under it.
func (s *snapshot) findRoots() error {
	sources := s.table.sources
	s.roots = make([]place, len(sources))
	err := s.env.Each(len(sources), sources[0].Store, func(i int) (err error) {
		if s.roots[i], err = s.root(sources[i]); err != nil {
			return fault.InFile(err, storage.Redact(sources[i].Path))
		}
		return s.findLogAbove(&s.roots[i])
	})
	if err != nil {
		return err
	}
	sortPlaces(s.roots, byPath)
	s.base = commonFolder(s.roots)
	return cmp.Or(s.obeyLogsAbove(), s.applyBasePath())
}

// root resolves one source. A name that exists is never a glob, whatever its characters.
func (s *snapshot) root(source Source) (place, error) {
	if folder, known := s.table.folders.Load(source.Path); known {
		s.assumed.Store(true)
		return folder.(place), nil
	}
	dir, tail := splitGlob(source.Path)
	obj, err := s.statRoot(source, dir, tail != "")
	if tail != "" && err != nil { // a pattern may be too long for a name, or forbidden where its matches are not
		return s.globRoot(source.Store, dir, tail, err)
	}
	// A shell's expansion of folder/* names _SUCCESS too.
	stray := len(s.table.sources) > 1 && hidden(location.Base(source.Path), obj.Dir)
	root := place{store: source.Store, Object: obj, found: stray}
	if _, remote := source.Store.(storage.Remote); remote && obj.Dir {
		s.table.folders.Store(source.Path, root)
	}
	return root, err
}

// statRoot describes a source. A remote name with a wildcard, or without an extension, will
// most likely need the listing of dir, so that is asked for meanwhile.
func (s *snapshot) statRoot(source Source, dir string, wild bool) (storage.Object, error) {
	alone := len(s.table.sources) == 1
	if _, lists := source.Store.(storage.TreeLister); lists && alone && (wild || !strings.Contains(location.Base(source.Path), ".")) && !s.table.wasFile() {
		var listing sync.WaitGroup
		defer listing.Wait()
		listing.Go(func() { // a failure is met again, if it is a folder
			_ = fault.Guard(func() error { _, err := s.list(source.Store, strings.TrimSuffix(dir, "/")); return err })
		})
	}
	return s.stat(source.Store, source.Path, alone)
}

// sortPlaces is a stable sort that copies nothing if the places are in order, as most listings are.
func sortPlaces(places []place, order func(a, b *place) int) {
	for i := 1; i < len(places); i++ {
		if order(&places[i-1], &places[i]) > 0 {
			slices.SortStableFunc(places, func(a, b place) int { return order(&a, &b) })
			return
		}
	}
}

// byPath orders places as the paths of the files under them.
func byPath(a, b *place) int {
	n := min(len(a.Path), len(b.Path))
	if order := strings.Compare(a.Path[:n], b.Path[:n]); order != 0 {
		return order
	}
	next := func(p *place) int {
		if len(p.Path) > n {
			return int(p.Path[n])
		} else if p.Dir {
			return '/'
		}
		return -1
	}
	return cmp.Or(cmp.Compare(next(a), next(b)), cmp.Compare(len(a.Path), len(b.Path)))
}
