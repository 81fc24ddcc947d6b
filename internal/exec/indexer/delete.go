package indexer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/atomicfile"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// goes reports whether a segment or a sidecar is to be deleted, once the new segments are there.
func (p *pass) goes(s *stored) bool {
	whole := slices.ContainsFunc(p.regions, func(r *region) bool { return r.holds(s.place.Data) })
	switch {
	case s.files == nil: // it cannot be told whose it is
		return whole && (!s.sidecar || p.snapshot != nil) || errors.Is(s.fault, index.ErrDamaged)
	case s.sidecar:
		return s.files[0].listed || s.files[0].passOver
	}
	return !s.stays
}

// deleteReplaced returns how many segments and sidecars were to go. It goes on
// after a failure, so that as little as possible is left, and returns the first.
func (p *pass) deleteReplaced() (count int, failure error) {
	defer p.tidy()
	going := slices.DeleteFunc(slices.Clone(p.stored), func(s *stored) bool { return !p.goes(s) })
	var mu sync.Mutex
	err := p.Env.EachOn(p.width(1), len(going), func(i int) error {
		s := going[i]
		err := s.remove(p.Env.Ctx)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case index.IsGone(err): // another build or drop has seen to it
		case isForbidden(err) && !s.hasFile(func(f *file) bool { return f.reached }): // a neighbour's may be another user's
			p.Env.WarnOnce(s.name(), "cannot delete the leftover index %s: %v", s.name(), err)
		case err != nil:
			failure = cmp.Or(failure, fault.InFile(err, s.name()))
		case p.OnDelete != nil && !s.hasFile(func(f *file) bool { return f.listed && !f.passOver || f.recipe != nil }):
			p.OnDelete(s.name())
		}
		return p.Env.Ctx.Err()
	})
	return len(going), cmp.Or(err, failure)
}

// remove deletes a segment or a sidecar. On disk that never comes between the check of a put and its effect.
func (s *stored) remove(ctx context.Context) error {
	if s.place.Store == storage.Local {
		return atomicfile.Terms{Check: func() error { return nil }}.Remove(ctx, s.object.Path)
	}
	return s.place.Store.(storage.Writer).Delete(ctx, s.object.Path)
}

// tidy deletes what killed builds have left in the local places, narrows their access, and removes those that are empty.
func (p *pass) tidy() {
	for _, place := range p.places {
		if place.Store != storage.Local {
			continue
		}
		atomicfile.RemoveAbandoned(place.Path)
		atomicfile.RemoveIfEmpty(place.Path)
		access, err := folderAccess(place)
		if err != nil {
			continue
		}
		if covered, err := access.Covers(place.Path); err == nil && !covered {
			access.GrantFolder(place.Path)
		}
	}
}
