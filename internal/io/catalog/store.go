package catalog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

// cloudStore is all that the stores of the clouds do.
type cloudStore interface {
	storage.Store
	storage.Remote
	storage.TreeLister
	storage.Writer
	Encryption(ctx context.Context, obj storage.Object) (http.Header, error)
	Replace(ctx context.Context, old storage.Object, encryption http.Header, write func(io.Writer) error) error
	DeleteVersion(ctx context.Context, old storage.Object) error
}

// vendedStore hands each call to the store that has the current credentials for its path, so that a scan may outlast them.
type vendedStore struct {
	table *Table
	// recent has measured the link.
	recent atomic.Pointer[cloudStore]
}

var _ cloudStore = (*vendedStore)(nil)

// mayHaveLapsed reports whether new credentials might get past a store's refusal.
func (g *grant) mayHaveLapsed(err error) bool {
	refusal, refused := errors.AsType[*remote.Refusal](err)
	switch age := time.Since(g.issued); {
	case !refused || !refusal.Is(fs.ErrPermission) && refusal.Status != http.StatusBadRequest: // as S3 has for an expired token
		return false
	case refusal.OfObject: // which is also what a missing index is to one who may not list
		return age > time.Minute
	default:
		return !g.afterRefusal || age > 5*time.Second
	}
}

// with calls do with the store for a path. Unless once is set,
// it tries again after a refusal that new credentials might get past.
func (s *vendedStore) with(ctx context.Context, path string, once bool, do func(cloudStore, *access) error) error {
	g, err := s.table.currentGrant(ctx)
	for ; err == nil; once = true {
		var a *access
		if a, err = g.accessTo(ctx, path); err != nil {
			return err
		}
		cloud, ok := a.Store.(cloudStore)
		if !ok {
			return fault.Unsupported("vended credentials for this store")
		}
		if *s.recent.Load() != cloud {
			s.recent.Store(&cloud)
		}
		if err = do(cloud, a); once || !a.vended || !g.mayHaveLapsed(err) {
			return err
		}
		g, err = s.table.renew(ctx, g, true)
	}
	return err
}

// outlast gives objects versions that do not change with the credentials, so that what is cached of them stays of use.
func (s *vendedStore) outlast(a *access, objects []storage.Object) {
	if !a.vended {
		return
	}
	c := s.table.client
	scope := remote.Options{}.Digest(c.base.String(), c.given["warehouse"], c.given["prefix"], s.table.Name(), a.endpoint)
	for i, obj := range objects {
		objects[i].Version = remote.ParseVersion(obj.Version).Version(scope)
	}
}

func (s *vendedStore) Speed() (time.Duration, float64) { return (*s.recent.Load()).Speed() }

func (s *vendedStore) Stat(ctx context.Context, path string, tail int) (storage.Object, error) {
	var found [1]storage.Object
	err := s.with(ctx, path, false, func(cloud cloudStore, a *access) (err error) {
		found[0], err = cloud.Stat(ctx, path, tail)
		s.outlast(a, found[:])
		return err
	})
	return found[0], err
}

func (s *vendedStore) List(ctx context.Context, dir string) ([]storage.Object, error) {
	return s.list(ctx, dir, cloudStore.List)
}

func (s *vendedStore) ListTree(ctx context.Context, dir string) ([]storage.Object, error) {
	return s.list(ctx, dir, cloudStore.ListTree)
}

func (s *vendedStore) list(ctx context.Context, dir string, list func(cloudStore, context.Context, string) ([]storage.Object, error)) (objects []storage.Object, err error) {
	err = s.with(ctx, dir, false, func(cloud cloudStore, a *access) (err error) {
		objects, err = list(cloud, ctx, dir)
		s.outlast(a, objects)
		return err
	})
	return objects, err
}

func (s *vendedStore) Encryption(ctx context.Context, obj storage.Object) (header http.Header, err error) {
	err = s.with(ctx, obj.Path, false, func(cloud cloudStore, _ *access) (err error) {
		header, err = cloud.Encryption(ctx, obj)
		return err
	})
	return header, err
}

// Put, like Replace, is tried once, since write need not bear a second call.
func (s *vendedStore) Put(ctx context.Context, path string, write func(io.Writer) error) error {
	return s.with(ctx, path, true, func(cloud cloudStore, _ *access) error { return cloud.Put(ctx, path, write) })
}

func (s *vendedStore) Replace(ctx context.Context, old storage.Object, encryption http.Header, write func(io.Writer) error) error {
	return s.with(ctx, old.Path, true, func(cloud cloudStore, _ *access) error { return cloud.Replace(ctx, old, encryption, write) })
}

func (s *vendedStore) Delete(ctx context.Context, path string) error {
	return s.with(ctx, path, false, func(cloud cloudStore, _ *access) error { return cloud.Delete(ctx, path) })
}

func (s *vendedStore) DeleteVersion(ctx context.Context, old storage.Object) error {
	return s.with(ctx, old.Path, false, func(cloud cloudStore, _ *access) error { return cloud.DeleteVersion(ctx, old) })
}

func (s *vendedStore) Open(_ context.Context, obj storage.Object) (storage.File, error) {
	return &vendedFile{s, obj}, nil
}

type vendedFile struct {
	store *vendedStore
	obj   storage.Object
}

// ReadAt opens the object anew, which in a cloud's store costs nothing.
func (f *vendedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return f.store.with(ctx, f.obj.Path, false, func(cloud cloudStore, _ *access) error {
		file, err := cloud.Open(ctx, f.obj)
		if err != nil {
			return err
		}
		return cmp.Or(file.ReadAt(ctx, p, offset), file.Close())
	})
}

func (*vendedFile) Close() error { return nil }
