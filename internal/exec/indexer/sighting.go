package indexer

import (
	"path/filepath"
	"strings"

	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// sighting is a place that may hold something of a region's files.
type sighting struct {
	index.Place
	region *region
	// near says that it is for one of the sources' folders, and not for one above them.
	near bool
	// target is set if a link under the sources leads to the place's folder of data, and is that folder's real path.
	target string
	found  []*stored
}

// sightings returns each place in which to look, once.
func (p *pass) sightings(deep bool) (all []*sighting) {
	known := map[string]*sighting{}
	add := func(r *region, near bool, places []index.Place) {
		for _, place := range places {
			if s := known[place.Path]; s != nil {
				s.near = s.near || near
			} else if !place.Planted() && !borrowed(place) {
				s = &sighting{Place: place, region: r, near: near}
				if real := index.RealFolder(r.store, place.Data); real != place.Data && !r.holds(real) {
					s.target = real
				}
				known[place.Path], all = s, append(all, s)
			}
		}
	}
	for _, r := range p.regions {
		if p.Home.Holds(r.store) {
			add(r, false, p.Home.PlacesAbove(r.store, r.real))
			add(r, true, p.placesNear(r, deep))
		}
	}
	return all
}

// placesNear returns the places of the sources' own folders, and with deep those of the folders below.
func (p *pass) placesNear(r *region, deep bool) []index.Place {
	if p.managed() {
		return p.Home.Places(r.store, r.real)
	}
	places := p.Home.Places(r.store, index.AbovePartitions(r.real))
	for i := range r.reaches {
		each := &r.reaches[i]
		places = append(places, p.Home.Places(r.store, index.AbovePartitions(each.real))...)
		places = append(places, p.Home.Within(r.store, each.real))
		if deep && each.file == "" {
			places = append(places, p.placesBelow(each)...)
		}
	}
	return places
}

// storedAt returns one of the place's segments or sidecars, as yet unread. A segment behind a link
// names its files by their real paths. They then count as others, and stay where scans of the link's target find them.
func (s *sighting) storedAt(obj storage.Object) *stored {
	found := &stored{place: s.Place, object: obj, sidecar: !strings.HasSuffix(obj.Path, index.Extension)}
	if s.target != "" && !found.sidecar {
		found.place.Data, found.linked = s.target, true
	}
	return found
}

// borrowed reports whether a place is a link to another folder's, all of whose files would look gone from here.
func borrowed(place index.Place) bool {
	if place.Store != storage.Local || place.Site != index.Inside && place.Site != index.Beside {
		return false
	}
	real := strings.TrimSuffix(index.RealFolder(place.Store, place.Path), "/")
	return real != place.Path && strings.HasSuffix(filepath.Base(real), index.FolderName)
}

// placesBelow walks a source for the places of folders that were indexed by themselves, and of version 1 sidecars.
func (p *pass) placesBelow(r *reach) (places []index.Place) {
	shared, _ := p.Home.Shared()
	objects, _ := shared.Store.List(p.Env.Ctx, shared.Path)
	inShared := map[string]bool{}
	for _, obj := range objects {
		inShared[location.Base(obj.Path)] = true
	}
	r.walk(p.Env.Ctx, func(below string, names []string) {
		folder := r.real + below
		real := index.RealFolder(r.store, folder)
		for _, place := range p.Home.Places(r.store, real) {
			if inShared[location.Base(place.Path)] || place.Site == index.Beside && real != folder {
				place.Data = folder
				places = append(places, place)
			}
		}
		for i := 0; i < len(names) && shared.Site != index.Named; i++ {
			if child, isPlace := index.FolderFor(names[i]); isPlace && child == "" {
				places = append(places, p.Home.Within(r.store, folder))
			} else if isPlace && r.enters(below+child+"/") {
				places = append(places, index.Place{Store: r.store, Path: folder + names[i], Site: index.Beside, Data: folder + child + "/"})
			}
		}
	}, p.warnUnseen)
	return places
}
