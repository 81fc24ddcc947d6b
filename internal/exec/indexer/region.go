package indexer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// region is the sources that lie on one server. Their files share one place for segments.
type region struct {
	store   storage.Store
	server  string
	reaches []reach
	// real is the deepest folder that holds all the sources, as index.RealFolder spells it.
	real string
	// realPath spells a file under that folder in the same way.
	realPath func(path string) string
	// target is where its files' segments belong.
	target index.Place
}

// findRegions looks at each source, and groups them by server.
func (p *pass) findRegions() error {
	sources := p.Sources
	if p.managed() {
		sources = []string{p.Home.Table}
	}
	found := make([][]reach, len(sources))
	err := p.Env.EachOn(lookers, len(sources), func(i int) error {
		store, err := p.Connect(p.Env.Ctx, sources[i])
		if err != nil {
			return err
		}
		if p.managed() {
			found[i] = []reach{{store: store, root: strings.TrimRight(sources[i], "/") + "/", exists: true}}
			return nil
		}
		found[i], err = reachesOf(p.Env.Ctx, store, sources[i])
		return err
	})
	for _, each := range slices.Concat(found...) {
		server := location.Server(storage.Redact(each.root))
		i := slices.IndexFunc(p.regions, func(r *region) bool { return r.server == server })
		if i < 0 {
			i, p.regions = len(p.regions), append(p.regions, &region{store: each.store, server: server})
		}
		p.regions[i].reaches = append(p.regions[i].reaches, each)
	}
	for _, r := range p.regions {
		r.settle(p.Home)
	}
	return err
}

// settle finds the region's folder. Only the links that lead to that folder are followed, as in a scan.
func (r *region) settle(home *index.Home) {
	working, _ := os.Getwd()
	absolute := func(path string) string {
		if r.store != storage.Local {
			return storage.Redact(path)
		}
		if filepath.IsAbs(path) {
			return filepath.ToSlash(filepath.Clean(path))
		}
		return filepath.ToSlash(filepath.Join(working, path))
	}
	folderOf := func(each reach) string { return strings.TrimSuffix(absolute(each.root), "/") + "/" }
	common := folderOf(r.reaches[0])
	for _, each := range r.reaches {
		for parent, _ := index.Parent(common); parent != "" && !strings.HasPrefix(folderOf(each), common); parent, _ = index.Parent(common) {
			common = parent
		}
	}
	r.real = index.RealFolder(r.store, common)
	r.realPath = func(path string) string {
		return r.real + strings.TrimSuffix(strings.TrimPrefix(absolute(path)+"/", common), "/")
	}
	for i := range r.reaches {
		each := &r.reaches[i]
		each.real = r.real + strings.TrimPrefix(folderOf(*each), common)
		if each.file != "" {
			each.realFile = r.realPath(each.file)
		}
	}
	if home.Table != "" {
		name, place := home.TableNamer(r.store), index.Place{Data: r.real}
		r.realPath = func(path string) string { return place.FileAt(name(path)) }
	}
}

func (p *pass) regionOf(f *table.File) (*region, error) {
	path := storage.Redact(f.Object.Path)
	i := slices.IndexFunc(p.regions, func(r *region) bool { return p.managed() || r.server == location.Server(path) })
	if i < 0 || !p.Home.Holds(p.regions[i].store) || !p.Home.Holds(f.Store) {
		return nil, fault.InFile(fault.New(fault.ErrUnsupported, "indexes cannot be kept beside this source; name a folder for them with %v", option.IndexDir), path)
	}
	return p.regions[i], nil
}

func (r *region) lacksASource() bool {
	return slices.ContainsFunc(r.reaches, func(each reach) bool { return !each.exists })
}

// holds reports whether a source takes in whatever is at a real path, a folder's ending with its slash.
func (r *region) holds(path string) bool {
	return slices.ContainsFunc(r.reaches, func(each reach) bool {
		return path == each.realFile || each.whole() && strings.HasPrefix(path, each.real)
	})
}

// mayHold is holds, and is also true for what a glob may once have matched.
func (r *region) mayHold(path string) bool {
	return r.holds(path) || slices.ContainsFunc(r.reaches, func(each reach) bool {
		below, under := strings.CutPrefix(path, each.real)
		return under && each.pattern != nil && each.enters(below[:strings.LastIndexByte(below, '/')+1])
	})
}

// chooseTarget keeps the files in the index of a folder above, if some are there already. Otherwise they go to their own folder's.
func (r *region) chooseTarget(home *index.Home, has func(index.Place) bool) {
	for _, place := range slices.Backward(home.PlacesAbove(r.store, r.real)) {
		if has(place) {
			r.target = place
			return
		}
	}
	// At a bucket's top there is no outside. Only files that are named one by one leave no reader of the source in the way.
	folder := r.real
	if home.Table == "" {
		folder = index.AbovePartitions(folder)
	}
	named := !slices.ContainsFunc(r.reaches, func(each reach) bool { return each.file == "" || each.real != folder })
	for _, place := range home.Places(r.store, folder) {
		if !place.Planted() && (place.Site != index.Inside || named || home.Table != "") {
			r.target = place
			return
		}
	}
}
