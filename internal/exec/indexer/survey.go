package indexer

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/lists"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// survey finds the segments and sidecars that concern the sources, and the files that they name. With deep it goes through the folders below too.
func (p *pass) survey(deep bool) error {
	sightings := p.sightings(deep)
	if err := p.Env.EachOn(lookers, len(sightings), func(i int) error { return p.listPlace(sightings[i]) }); err != nil {
		return err
	}
	for _, s := range sightings {
		p.stored = append(p.stored, s.found...)
	}
	p.sighted = lists.Map(p.stored, func(s *stored) string { return location.Base(s.object.Path) })
	if err := p.Env.EachOn(lookers, len(p.stored), func(i int) error { return p.stored[i].open(p) }); err != nil {
		return err
	}

	inUse, concerned := map[string]bool{}, map[string]bool{} // by the path of a place
	for _, s := range sightings {
		for _, each := range s.found {
			p.takeIn(each, s.region)
			if !each.sidecar && each.hasFile(func(f *file) bool { return f.reached }) {
				inUse[s.Path] = true
			}
		}
		if inUse[s.Path] || s.near {
			concerned[s.Path], p.places = true, append(p.places, s.Place)
		}
	}
	for _, r := range p.regions {
		r.chooseTarget(p.Home, func(place index.Place) bool { return inUse[place.Path] })
	}
	p.leaveAlone(func(s *stored) bool { return !concerned[s.place.Path] || errors.Is(s.fault, fs.ErrPermission) })
	return nil
}

// listPlace finds the segments and sidecars in a place.
func (p *pass) listPlace(s *sighting) error {
	objects, err := s.Store.List(p.Env.Ctx, s.Path)
	err = fault.InFile(err, storage.Redact(s.Path))
	switch {
	case err == nil, index.IsGone(err):
	case !mayNotLook(err):
		return err
	case s.near && s.Site != index.Beside: // leave to list only the data's own folder is common
		p.warnUnseen(err)
	}
	for _, obj := range objects {
		if !obj.Dir && index.IsIndexFile(obj.Path) {
			s.found = append(s.found, s.storedAt(obj))
		}
	}
	return nil
}

// leaveAlone takes some segments out of the pass, with the files that only they name.
func (p *pass) leaveAlone(isForeign func(*stored) bool) {
	marked := map[*stored]bool{} // first, since isForeign may go by what changes below
	for _, s := range p.stored {
		marked[s] = isForeign(s)
	}
	foreign := func(s *stored) bool { return marked[s] }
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

// mayNotLook reports whether an error says only that the user has no leave or no means to look somewhere, as in lost+found.
func mayNotLook(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

func (p *pass) warnUnseen(err error) {
	p.Env.WarnOnce(err.Error(), "cannot look for leftover indexes in %v", err)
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
