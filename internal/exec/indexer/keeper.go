package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"syscall"

	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/io/atomicfile"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// protection keeps a segment from being more readable than its files. A store of the caller's own sees to that itself.
type protection struct {
	// key is equal for equal protections.
	key string
	// access is for a local segment, and encryption for one in an object store.
	access     *atomicfile.Access
	encryption http.Header
}

// encryptingStore is what an object store has besides storage.Writer.
type encryptingStore interface {
	Encryption(ctx context.Context, obj storage.Object) (http.Header, error)
	Replace(ctx context.Context, old storage.Object, encryption http.Header, write func(io.Writer) error) error
}

// protectionFor gives a segment the owner, group and mode of a file, or its encryption and key.
func protectionFor(ctx context.Context, place index.Place, f *file) (p *protection, err error) {
	p = new(protection)
	store, encrypts := f.Store.(encryptingStore)
	switch {
	case place.Store != storage.Local:
		if encrypts && location.Cloud(location.Scheme(f.path)) == location.Cloud(location.Scheme(place.Path)) { // one cloud cannot use another's key
			obj := f.Object
			if obj.Path == "" {
				obj.Path = f.path
			}
			p.encryption, err = store.Encryption(ctx, obj)
			p.key = fmt.Sprint(p.encryption)
		}
		return p, err
	case f.Store != storage.Local || place.Site == index.Cached || f.Object.Path == "": // nothing tells which of this machine's users may read it
		p.access, _ = atomicfile.Private()
	default:
		if p.access, err = atomicfile.AccessLike(f.Object.Path, place.Path); err != nil {
			return nil, err
		}
	}
	p.key = fmt.Sprint(*p.access)
	return p, nil
}

// exceededBy reports whether a segment is open to someone whom the protection shuts out.
func (p *protection) exceededBy(ctx context.Context, s *stored) (bool, error) {
	if p.access != nil {
		covered, err := p.access.Covers(s.object.Path)
		return !covered, err
	}
	store, encrypts := s.place.Store.(encryptingStore)
	if !encrypts || len(p.encryption) == 0 {
		return false, nil
	}
	has, err := store.Encryption(ctx, s.object)
	return !maps.EqualFunc(has, p.encryption, slices.Equal), err
}

// folderAccess hides the names in a local place as well as those in its folder of data are hidden.
func folderAccess(place index.Place) (*atomicfile.Access, error) {
	if !location.IsLocal(place.Data) || place.Site == index.Cached {
		_, private := atomicfile.Private()
		return private, nil
	}
	return atomicfile.AccessLike(place.Data+".", place.Path)
}

// put stores a new segment all at once. check may refuse it at the last moment.
func (p *protection) put(ctx context.Context, place index.Place, path string, write func(io.Writer) error, check func() error) (err error) {
	if place.Store == storage.Local {
		terms := atomicfile.Terms{File: p.access, Check: check}
		if terms.Folder, err = folderAccess(place); err != nil {
			return err
		}
		return terms.Write(ctx, path, write)
	}
	if err := check(); err != nil {
		return err
	}
	if store, encrypts := place.Store.(encryptingStore); encrypts {
		return store.Replace(ctx, storage.Object{Path: path}, p.encryption, write)
	}
	return place.Store.(storage.Writer).Put(ctx, path, write)
}

// remove deletes a segment or a sidecar. On disk that never comes between the check of a put and its effect.
func (s *stored) remove(ctx context.Context) error {
	if s.place.Store == storage.Local {
		return atomicfile.Terms{Check: func() error { return nil }}.Remove(ctx, s.object.Path)
	}
	return s.place.Store.(storage.Writer).Delete(ctx, s.object.Path)
}

func isForbidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// tidy deletes what killed builds have left in a local place, narrows its access, and removes it if it is empty.
func tidy(place index.Place) {
	if place.Store != storage.Local {
		return
	}
	atomicfile.RemoveAbandoned(place.Path)
	atomicfile.RemoveIfEmpty(place.Path)
	if access, err := folderAccess(place); err == nil {
		if covered, err := access.Covers(place.Path); err == nil && !covered {
			access.GrantFolder(place.Path)
		}
	}
}
