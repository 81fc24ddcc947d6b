package index

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/base/parallel"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// Finder finds the segments of one scan's files. It looks once in each place, and
// holds the segments open until Close. It is safe for concurrent use.
type Finder struct {
	Home *Home
	Env  *source.Env

	mu      sync.Mutex
	shelves map[string]*shelf
	// closing has the segments that Forget has taken off the shelves.
	closing []*Segment
	// shown are the views that Cover went by.
	shown    []view
	outdated bool

	checkingShared sync.Once
	sharedIsGone   bool
}

// ErrNoHome says that the folder which the user named for indexes does not exist.
var ErrNoHome = errors.New("no such folder of indexes")

// shelf is what one look at a place showed.
type shelf struct {
	Place
	listing, opening sync.Once
	objects          []storage.Object
	segments         []*Segment
	// fault names a segment that cannot be used.
	fault error
}

// view is a shelf, and how its segments name some files. name reports false for one that cannot be there.
type view struct {
	*shelf
	name func(path string) (string, bool)
}

// Remote reports whether looking for the indexes of a store's files takes requests.
func (h *Home) Remote(store storage.Store) bool {
	return source.IsRemote(h.store) || h.store == nil && source.IsRemote(store)
}

// Forget has the next look list every place again, since a build has changed one.
func (f *Finder) Forget() {
	f.Home.Forget()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shelves, f.shown, f.outdated = nil, nil, false
}

// Outdated reports whether a segment was gone by the time that it was opened.
func (f *Finder) Outdated() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.outdated
}

// Close frees the segments. The finder can then be used again.
func (f *Finder) Close() {
	for _, s := range f.closing {
		s.Close()
	}
	f.shelves, f.shown, f.closing = nil, nil, nil
}

func (f *Finder) shelf(p Place) *shelf {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.shelves[p.Path]
	if s == nil {
		if s = (&shelf{Place: p}); f.shelves == nil {
			f.shelves = map[string]*shelf{}
		}
		f.shelves[p.Path] = s
	}
	return s
}

// lacksShared reports whether the folder of many places is missing, so that none in it needs a look.
func (f *Finder) lacksShared() bool {
	f.checkingShared.Do(func() {
		if shared, _ := f.Home.Shared(); !f.Home.seen.Load() {
			obj, err := f.Env.Stat(shared.Store, shared.Path, 0)
			f.sharedIsGone = IsGone(err) || err == nil && !obj.Dir
			f.Home.seen.Store(err == nil && obj.Dir)
		}
	})
	return f.sharedIsGone
}

func (f *Finder) list(s *shelf) {
	s.listing.Do(func() {
		if s.Site != Cached || !f.lacksShared() {
			s.objects = f.Home.list(f.Env, s.Place)
		}
	})
}

// open reads a shelf's manifests. Segments with more sections come first, and then the smaller, which Cover has to read anyway.
func (f *Finder) open(s *shelf) {
	f.list(s)
	s.opening.Do(func() {
		objects := slices.DeleteFunc(slices.Clone(s.objects), func(obj storage.Object) bool { return obj.Dir || !strings.HasSuffix(obj.Path, Extension) })
		_ = parallel.Each(f.width(s.Store), len(objects), func(i int) error {
			segment, err := Open(f.Env, s.Store, objects[i])
			f.mu.Lock()
			defer f.mu.Unlock()
			switch {
			case err == nil:
				s.segments, f.closing = append(s.segments, segment), append(f.closing, segment)
			case Replaced(err):
				f.outdated = true
				f.Home.Forget()
			case !errors.Is(err, fs.ErrPermission): // as that of another user's files is
				s.fault = fault.InFile(err, storage.Redact(objects[i].Path))
			}
			return nil
		})
		slices.SortFunc(s.segments, func(a, b *Segment) int {
			return cmp.Or(len(b.Sections)-len(a.Sections), a.Files-b.Files, strings.Compare(a.file.Object.Path, b.file.Object.Path))
		})
	})
}

// Replaced reports whether an error says that a build or a drop has removed a segment since it was listed.
func Replaced(err error) bool { return IsGone(err) || errors.Is(err, fault.ErrChanged) }

func (f *Finder) width(store storage.Store) int {
	if f.Home.Remote(store) || source.IsRemote(store) {
		return f.Env.Waiters()
	}
	return 1
}

// viewsOf returns the places of a folder, which ends with its separator or is empty, and of those above it.
func (f *Finder) viewsOf(store storage.Store, folder string) (views []view) {
	if table := f.Home.Table; table != "" {
		namer := f.Home.TableNamer(store)
		for _, p := range f.Home.route(store, table).places {
			views = append(views, view{f.shelf(p), func(path string) (string, bool) { return namer(path), true }})
		}
		return views
	}
	r := f.Home.route(store, folder)
	for _, p := range r.places {
		if p.Site != Cached || !f.lacksShared() {
			views = append(views, f.viewFrom(p, folder, r.real[len(p.Data):]))
		}
	}
	return views
}

// viewFrom names a file under a folder by putting lead in the folder's stead.
func (f *Finder) viewFrom(p Place, folder, lead string) view {
	return view{f.shelf(p), func(path string) (string, bool) {
		rest, within := strings.CutPrefix(spelling(path), folder)
		return lead + rest, within
	}}
}

// spelling is a path with slashes, and without any secret.
func spelling(path string) string {
	if location.IsLocal(path) {
		return location.Slashed(path)
	}
	return storage.Redact(path)
}

// stocked looks in all the places at once, and returns those that have segments. Any others are only listed.
func (f *Finder) stocked(store storage.Store, views []view, others ...*shelf) []view {
	_ = parallel.Each(f.width(store), len(views)+len(others), func(i int) error {
		if i < len(views) {
			f.open(views[i].shelf)
		} else {
			f.list(others[i-len(views)])
		}
		return nil
	})
	return slices.DeleteFunc(views, func(v view) bool { return v.segments == nil && v.fault == nil })
}

// Found is a file's place in an index.
type Found struct {
	*Segment
	Member *Member
}

// Close frees a version 1 sidecar, which serves one file. Other segments last as long as the Finder.
func (f Found) Close() {
	if f.Segment != nil && f.lone != nil {
		f.Segment.Close()
	}
}

// Find returns the segment that describes a file, whose footer is loaded, or none. Close the result.
// An error names a segment that cannot be used, or is ErrNoHome.
func (f *Finder) Find(data *source.File) (Found, error) {
	store := data.Store()
	if !f.Home.Holds(store) {
		return Found{}, nil
	}
	f.mu.Lock()
	shown := f.shown
	f.mu.Unlock()
	found, unusable := findIn(shown, data)
	if found.Segment != nil {
		return found, nil
	}
	folder, name := path.Split(spelling(data.Object.Path))
	if f.Home.Table != "" {
		if within := f.Home.TableNamer(store)(data.Object.Path); location.IsLocal(within) && !path.IsAbs(within) {
			folder, name = f.Home.Table, within
		}
	}
	old := f.shelf(f.Home.Within(store, f.Home.route(store, folder).real))
	var alsoListed []*shelf
	if source.IsRemote(old.Store) {
		alsoListed = append(alsoListed, old)
	}
	found, err := findIn(f.stocked(store, f.viewsOf(store, folder), alsoListed...), data)
	if unusable = cmp.Or(unusable, err); found.Segment == nil {
		found, err = f.findSidecar(old, SidecarName(name), data)
	}
	if unusable = cmp.Or(unusable, err); found.Segment != nil {
		return found, nil
	}
	if shared, _ := f.Home.Shared(); unusable == nil && shared.Site == Named && f.lacksShared() {
		unusable = fault.New(ErrNoHome, "no index is used, since %v names no folder: %s", option.IndexDir, storage.Redact(shared.Path))
	}
	return Found{}, unusable
}

func findIn(views []view, data *source.File) (_ Found, unusable error) {
	for _, v := range views {
		name, possible := v.name(data.Object.Path)
		for i := 0; i < len(v.segments) && possible; i++ {
			s := v.segments[i]
			roster, err := s.Roster()
			if err == nil && roster.byName[name] != nil {
				if err = s.Check(roster.byName[name], data); err == nil {
					return Found{s, roster.byName[name]}, nil
				}
			}
			unusable = cmp.Or(unusable, fault.InFile(err, s.Name()))
		}
		if possible {
			unusable = cmp.Or(unusable, v.fault)
		}
	}
	return Found{}, unusable
}

func (f *Finder) findSidecar(in *shelf, name string, data *source.File) (Found, error) {
	at := in.Path + "/" + name
	var obj storage.Object
	if !source.IsRemote(in.Store) {
		obj, _ = in.Store.Stat(f.Env.Ctx, at, 0)
	} else if i := slices.IndexFunc(in.objects, func(obj storage.Object) bool { return obj.Path == at }); i >= 0 {
		obj = in.objects[i]
	}
	if obj.Path == "" || obj.Dir {
		return Found{}, nil
	}
	s, err := OpenSidecar(f.Env, in.Store, obj)
	if err == nil {
		if err = s.Check(s.lone, data); err == nil {
			return Found{s, s.lone}, nil
		}
		s.Close()
	}
	return Found{}, fault.InFile(err, storage.Redact(at))
}

// Schema returns a file's schema without opening the file, or nil if no segment covers it. Unless
// exact is set, the result may have the metadata of another file.
func (f *Finder) Schema(store storage.Store, obj storage.Object, exact bool, opts *source.SchemaOptions) *schema.Schema {
	folder, _ := path.Split(spelling(obj.Path))
	version := VersionOf(store, obj)
	views := f.stocked(store, f.viewsOf(store, folder))
	// The file is most often at one end of a segment, which the manifest tells.
	for _, byRoster := range [...]bool{false, true} {
		for _, v := range views {
			name, _ := v.name(obj.Path)
			print := fingerprint(name, version, false)
			for _, s := range v.segments {
				if version.Stamp != "" && (print == s.ends[0] || print == s.ends[1] && !exact || byRoster && s.outlines(name, version, exact)) {
					stored, _ := s.Schema(opts)
					return stored
				}
			}
		}
	}
	return nil
}

func (s *Segment) outlines(name string, version Version, exact bool) bool {
	roster, err := s.Roster()
	if err != nil {
		return false
	}
	m := roster.byName[name]
	return m != nil && s.Current(m, version) && (!exact || s.Outlines(m))
}
