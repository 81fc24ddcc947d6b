package index

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// remembered is how long a Home keeps what it has learned. An index changes no row,
// so an old listing can cost time but never gives a stale answer.
const remembered = time.Minute

// route is the way from a folder, as it is spelled, to its indexes.
type route struct {
	made time.Time
	real string
	// places are its own and those above.
	places []Place
}

func (h *Home) route(store storage.Store, folder string) *route {
	if known, ok := h.routes.Load(folder); ok && time.Since(known.(*route).made) < remembered {
		return known.(*route)
	}
	r := &route{made: time.Now(), real: RealFolder(store, folder)}
	r.places = h.PlacesAbove(store, r.real)
	h.routes.Store(folder, r)
	return r
}

type listing struct {
	made    time.Time
	objects []storage.Object
}

// IsGone reports whether an error says that there is nothing at a path.
func IsGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// list returns what a place holds. After any failure a scan does without it, since the user may have leave to read only the data.
func (h *Home) list(env *source.Env, p Place) []storage.Object {
	remote := source.IsRemote(p.Store)
	if known, ok := h.listings.Load(p.Path); ok && time.Since(known.(listing).made) < remembered {
		return known.(listing).objects
	}
	made := time.Now()
	env.CountLookup(p.Store)
	objects, err := p.Store.List(env.Ctx, p.Path)
	if len(objects) > 0 && p.Planted() {
		return nil
	}
	// Leave to list only the data's own prefix is common, and lasts.
	if remote && (err == nil || IsGone(err) || p.Site == Beside && errors.Is(err, fs.ErrPermission)) {
		h.listings.Store(p.Path, listing{made, objects})
	}
	return objects
}
