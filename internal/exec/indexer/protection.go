package indexer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"
	"syscall"

	"github.com/winnow/winnow/internal/base/fault"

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

// protectionFor returns what guards a file, as far as a place can copy it: its owner, group and mode, or its encryption and key.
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

func isForbidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// protectionKey names the files whose protection is known from one of them: they had one when they were indexed, and have not changed since.
type protectionKey struct {
	source *stored
	folder string
}

// protect finds what each file's segment must be guarded by.
func (p *pass) protect(files []*file) error {
	var shared sync.Map
	return p.Env.EachOn(p.width(p.Env.Threads), len(files), func(i int) (err error) {
		f := files[i]
		find := func() (*protection, error) { return protectionFor(p.Env.Ctx, f.placeOf(), f) }
		if f.unchanged() {
			key := protectionKey{source: f.source.in}
			if f.member.Changed != "" {
				key.folder = path.Dir(f.path)
			}
			first, _ := shared.LoadOrStore(key, sync.OnceValues(find))
			find = first.(func() (*protection, error))
		}
		f.protection, err = find()
		return fault.InFile(err, f.path)
	})
}

// unchanged reports whether a file is just as its source has it, and in the right place.
func (f *file) unchanged() bool {
	if f.source == nil || f.member != f.source.member || f.placeOf() != f.source.in.place {
		return false
	}
	return f.listed || f.Object.Path == "" || index.VersionOf(f.Store, f.Object).Changed == f.member.Changed
}
