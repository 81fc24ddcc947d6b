package indexer

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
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
	target  string
	objects []storage.Object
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

// survey finds the segments and sidecars that concern the sources, and the files that they name. With deep it goes through the folders below too.
func (p *pass) survey(deep bool) error {
	sightings := p.sightings(deep)
	err := p.Env.EachOn(lookers, len(sightings), func(i int) (err error) {
		s := sightings[i]
		if s.objects, err = s.Store.List(p.Env.Ctx, s.Path); err == nil || index.IsGone(err) {
			return nil
		}
		return p.cannotLook(fault.InFile(err, storage.Redact(s.Path)), s.near && s.Site != index.Beside)
	})
	if err != nil {
		return err
	}
	var from []*sighting
	for _, s := range sightings {
		for _, obj := range s.objects {
			if !obj.Dir && index.IsIndexFile(obj.Path) {
				p.sighted = append(p.sighted, location.Base(obj.Path))
				p.stored, from = append(p.stored, s.storedAt(obj)), append(from, s)
			}
		}
	}
	if err := p.Env.EachOn(lookers, len(p.stored), func(i int) error { return p.stored[i].open(p) }); err != nil {
		return err
	}
	concerned := map[string]bool{}
	for i, s := range p.stored {
		p.takeIn(s, from[i].region)
		concerned[s.place.Path] = concerned[s.place.Path] || !s.sidecar && slices.ContainsFunc(s.files, func(f *file) bool { return f.reached })
	}
	for _, r := range p.regions {
		r.chooseTarget(p.Home, func(place index.Place) bool { return concerned[place.Path] })
	}
	for _, s := range sightings {
		if concerned[s.Path] = concerned[s.Path] || s.near; concerned[s.Path] {
			p.places = append(p.places, s.Place)
		}
	}
	p.leaveAlone(func(s *stored) bool { return !concerned[s.place.Path] || errors.Is(s.fault, fs.ErrPermission) })
	return nil
}

// leaveAlone takes some segments out of the pass, with the files that only they name.
func (p *pass) leaveAlone(foreign func(*stored) bool) {
	p.others = slices.DeleteFunc(p.others, func(f *file) bool {
		f.records = slices.DeleteFunc(f.records, func(r *record) bool { return foreign(r.in) })
		if f.source != nil && foreign(f.source.in) {
			f.source = nil
		}
		return len(f.records) == 0
	})
	p.stored = slices.DeleteFunc(p.stored, func(s *stored) bool {
		if foreign(s) && s.Segment != nil {
			s.Close()
		}
		return foreign(s)
	})
}

// cannotLook returns an error, unless the user merely has no leave to look somewhere, as in lost+found.
func (p *pass) cannotLook(err error, warn bool) error {
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	} else if warn {
		p.Env.WarnOnce(err.Error(), "cannot look for leftover indexes in %v", err)
	}
	return nil
}

func (p *pass) sightings(deep bool) (all []*sighting) {
	known := map[string]*sighting{}
	for _, r := range p.regions {
		if !p.Home.Holds(r.store) {
			continue
		}
		add := func(near bool, places ...index.Place) {
			for _, place := range places {
				if known[place.Path] == nil && !place.Planted() && !borrowed(place) {
					known[place.Path] = &sighting{Place: place, region: r}
					if real := index.RealFolder(r.store, place.Data); real != place.Data && !r.holds(real) {
						known[place.Path].target = real
					}
					all = append(all, known[place.Path])
				}
				if s := known[place.Path]; s != nil {
					s.near = s.near || near
				}
			}
		}
		add(false, p.Home.PlacesAbove(r.store, r.real)...)
		if p.managed() {
			add(true, p.Home.Places(r.store, r.real)...)
			continue
		}
		add(true, p.Home.Places(r.store, index.AbovePartitions(r.real))...)
		for i := range r.reaches {
			each := &r.reaches[i]
			add(true, append(p.Home.Places(r.store, index.AbovePartitions(each.real)), p.Home.Within(r.store, each.real))...)
			if deep && each.file == "" {
				add(true, p.placesBelow(each)...)
			}
		}
	}
	return all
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
	}, func(err error) { p.Env.WarnOnce(err.Error(), "cannot look for leftover indexes in %v", err) })
	return places
}

// open reads a manifest and a list of files. A sidecar is read when its file is.
func (s *stored) open(p *pass) (err error) {
	if s.sidecar {
		return nil
	}
	if s.Segment, err = index.Open(&p.Env.Env, s.place.Store, s.object); err == nil {
		_, err = s.Roster()
	}
	return s.note(err)
}

// note records a fault that is the segment's own, and returns any other.
func (s *stored) note(err error) error {
	if errors.Is(err, index.ErrDamaged) || errors.Is(err, index.ErrNewer) || errors.Is(err, fs.ErrPermission) {
		s.fault, err = err, nil
	}
	return fault.InFile(err, s.name())
}

// takeIn links a segment or a sidecar with its files.
func (p *pass) takeIn(s *stored, r *region) {
	link := func(name string, m *index.Member, managed bool) {
		key := fileKey{s.place.FileAt(name), managed}
		f := p.byPath[key]
		if f == nil {
			f = &file{path: key.path, region: r, reached: r.holds(key.path) || s.linked || p.managed() && managed}
			p.byPath[key], p.others = f, append(p.others, f)
		}
		f.records, s.files = append(f.records, &record{s, m}), append(s.files, f)
	}
	if s.sidecar {
		if name, named := p.sidecarFile(s); named {
			link(name, nil, p.managed())
		}
	} else if s.fault == nil {
		roster, _ := s.Roster()
		for _, m := range roster.Members {
			link(m.Name, m, s.Managed)
		}
	}
}

// sidecarFile returns the name of a sidecar's file. A long one is known only if the file is listed.
func (p *pass) sidecarFile(s *stored) (string, bool) {
	own := location.Base(s.object.Path)
	if name, named := index.SidecarFile(own); named {
		return name, true
	}
	for _, f := range p.listed {
		if name, under := strings.CutPrefix(f.path, s.place.Data); under && index.SidecarName(name) == own {
			return name, true
		}
	}
	return "", false
}
