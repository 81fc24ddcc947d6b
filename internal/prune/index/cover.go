package index

import (
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/storage"
)

// Listed is a file as a listing or a table has it.
type Listed struct {
	// Path leads from the table's folder if InTable is set.
	Path, Version string
	Size          int64
	InTable       bool
}

// ListedAs returns a file with a whole path.
func ListedAs(obj *storage.Object) Listed {
	return Listed{Path: obj.Path, Version: obj.Version, Size: obj.Size}
}

// Covered is a file that a segment is known to describe.
type Covered struct {
	// At is its position among the files that were asked about.
	At   int
	Name string

	fingerprint uint64
}

// Coverage is the files that one segment describes.
type Coverage struct {
	Segment *Segment
	Files   []Covered
}

// Cover tells, without opening any of them, which segment describes each of some files. It tells nothing if no
// segment is useful. An error names a segment that cannot be used, and the result holds all the same.
func (f *Finder) Cover(store storage.Store, list func() []Listed, useful func(*Segment) bool) (all []Coverage, unusable error) {
	if !f.Home.Holds(store) {
		return nil, nil
	}
	var views []view
	if f.Home.Table != "" {
		views = f.viewsOf(store, "")
	} else if folder := commonFolder(list()); folder != "" || store == storage.Local {
		views = append(f.viewsOf(store, folder), f.viewsBelow(store, folder, list())...)
	}
	views = f.stocked(store, views)
	if !slices.ContainsFunc(views, func(v view) bool { return slices.ContainsFunc(v.segments, useful) }) {
		return nil, nil
	}
	files := list()
	f.mu.Lock()
	f.shown = views
	f.mu.Unlock()

	claimed := make([]bool, len(files))
	for _, v := range views {
		if v.fault != nil {
			unusable = v.fault
		}
		left := f.nameAll(v, store, files, claimed)
		for _, s := range v.segments {
			var own []Covered
			var err error
			if own, left, err = s.claim(left); err != nil {
				unusable = fault.InFile(err, s.Name())
			} else if len(own) > 0 {
				all = append(all, Coverage{s, own})
			}
			for _, c := range own {
				claimed[c.At] = true
			}
		}
	}
	return all, unusable
}

func (f *Finder) nameAll(v view, store storage.Store, files []Listed, claimed []bool) []Covered {
	managed, named := f.Home.Table != "", make([]Covered, 0, len(files))
	for i := range files {
		file := &files[i]
		name, possible := file.Path, !claimed[i]
		if possible && !file.InTable {
			name, possible = v.name(file.Path)
		}
		version := Version{Size: file.Size}
		if possible && !managed {
			version = VersionOf(store, storage.Object{Path: file.Path, Size: file.Size, Version: file.Version})
		}
		if possible && (managed || version.Stamp != "") {
			named = append(named, Covered{i, name, fingerprint(name, version, managed)})
		}
	}
	return named
}

// claim parts some files into those that the segment describes and the rest. If they are just its own, as they
// usually are for the largest segment, their fingerprints show that and its list of files is left unread.
func (s *Segment) claim(asked []Covered) (own, rest []Covered, err error) {
	var sum uint64
	for i := range asked {
		sum += asked[i].fingerprint
	}
	if len(asked) == 0 || len(asked) == s.Files && sum == s.fingerprints {
		return asked, nil, nil
	}
	roster, err := s.Roster()
	if err != nil {
		return nil, asked, err
	}
	own, rest = make([]Covered, 0, min(len(asked), s.Files)), asked[:0]
	for _, c := range asked {
		if m := roster.byName[c.Name]; m != nil && m.fingerprint == c.fingerprint {
			own = append(own, c)
		} else {
			rest = append(rest, c)
		}
	}
	return own, rest, nil
}

// commonFolder returns the deepest folder that holds all the files, with its closing slash.
func commonFolder(files []Listed) string {
	common := spelling(files[0].Path)
	common = common[:strings.LastIndexByte(common, '/')+1]
	for _, file := range files {
		for common != "" && !strings.HasPrefix(file.Path, common) && !strings.HasPrefix(spelling(file.Path), common) {
			common, _ = Parent(common)
		}
	}
	return common
}

// viewsBelow returns the places of the folders just under one, which may have been indexed one by one.
func (f *Finder) viewsBelow(store storage.Store, folder string, files []Listed) (views []view) {
	var children []string
	for _, file := range files {
		rest, _ := strings.CutPrefix(file.Path, folder)
		if child, _, nested := strings.Cut(rest, "/"); nested && (children == nil || children[len(children)-1] != child) && !strings.Contains(child, "=") {
			children = append(children, child)
		}
	}
	const mostRemote = 16
	slices.Sort(children)
	if children = slices.Compact(children); f.Home.Remote(store) && len(children) > mostRemote {
		return nil
	}
	real := f.Home.route(store, folder).real
	for _, child := range children {
		for _, p := range f.Home.Places(store, real+child+"/") {
			if p.Site != Cached || !f.lacksShared() {
				views = append(views, f.viewFrom(p, folder+child+"/", ""))
			}
		}
	}
	return views
}
