// Package source is a Parquet file as one scan sees it. Every read goes through
// here, so this is where reads are counted and footers are cached.
package source

import (
	"crypto/rand"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/storage"
)

// File is one version of a file. It is opened by the first read, so a scan that
// the cache answers opens nothing. It is safe for concurrent use.
type File struct {
	*Env
	Object storage.Object
	ID     cache.ID
	// Footer and Leaves are set by LoadFooter.
	Footer *parquet.Footer
	Leaves []*parquet.Leaf
	// CacheSalt names what, besides its bytes, decides which of the file's rows pass
	// a filter: the rows that its table has deleted, and its partition values.
	CacheSalt cache.ID
	// Index is what the scan holds of the file's index. The last user closes it.
	Index interface{ Close() }

	store  storage.Store
	users  atomic.Int32
	mu     sync.Mutex
	handle storage.File

	unpinned      bool
	unpinnedRead  sync.Once
	fetchedFooter bool
	longTail      []byte       // charged to the budget
	preloaded     []tail       // the same
	depth         atomic.Int64 // how far from its end the scan has needed the file
}

// NewFile returns a file with one user.
func NewFile(env *Env, store storage.Store, obj storage.Object) *File {
	version := obj.Version
	if version == "" {
		version = rand.Text()
	}
	id := env.withCalendars(cache.Digest(obj.Path, strconv.FormatInt(obj.Size, 10), version))
	f := &File{Env: env, Object: obj, store: store, ID: id, unpinned: Unpinned(store, obj)}
	f.users.Store(1)
	return f
}

// Again returns a file of the same version, closed, with one user and without
// its footer. It lets a scan come back to more files than it can hold open.
func (f *File) Again() *File {
	again := &File{Env: f.Env, Object: f.Object, ID: f.ID, CacheSalt: f.CacheSalt, store: f.store, unpinned: f.unpinned}
	again.Object.Tail = nil
	again.users.Store(1)
	return again
}

// Name returns the path as messages may show it.
func (f *File) Name() string { return storage.Redact(f.Object.Path) }

// Store returns where the file lies.
func (f *File) Store() storage.Store { return f.store }

// Key returns the cache key of a part of this file.
func (f *File) Key(kind cache.Kind, at int64) cache.Key {
	return cache.Key{File: f.ID, Kind: kind, At: at}
}

// Retain adds a user.
func (f *File) Retain() { f.users.Add(1) }

// Release ends a use. The last one closes the file, and fails as Confirm does.
func (f *File) Release() error {
	if f.users.Add(-1) > 0 {
		return nil
	}
	f.dropTail()
	if f.Index != nil {
		f.Index.Close()
	}
	if f.handle == nil {
		return nil
	}
	return f.locate(f.handle.Close())
}

// locate says in which file an error arose.
func (f *File) locate(err error) error {
	if err == nil {
		return nil
	}
	return fault.InFile(err, f.Name())
}

// Open opens the file now. From then on, replacing it does not disturb the scan.
func (f *File) Open() (storage.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle == nil {
		handle, err := f.store.Open(f.Ctx, f.Object)
		if err != nil {
			return nil, f.locate(err)
		}
		f.handle = handle
	}
	return f.handle, nil
}

// ReadAt fills p from offset on.
func (f *File) ReadAt(p []byte, offset int64) error {
	if err := f.Ctx.Err(); err != nil || len(p) == 0 {
		return err
	}
	if offset < 0 || int64(len(p)) > f.Object.Size-offset {
		return io.ErrUnexpectedEOF
	}
	last := f.lastBytes()
	if start := f.Object.Size - int64(len(last)); offset >= start {
		copy(p, last[offset-start:])
		return nil
	}
	if held := f.preloadedAt(offset); len(held) >= len(p) {
		copy(p, held)
		return nil
	}
	handle, err := f.Open()
	if err != nil {
		return err
	}
	if f.unpinned && f.Footer != nil {
		f.unpinnedRead.Do(f.noteUnpinnedRead)
	}
	f.Turn.GiveWay()
	f.Metrics.Add(metrics.ReadRequests, 1)
	f.Metrics.Add(metrics.BytesRead, int64(len(p)))
	if f.OnRead != nil {
		ended := f.OnRead(f.Object, handle)
		defer ended()
	}
	return handle.ReadAt(f.Ctx, p, offset)
}

// Confirm fails if what has been read may be of another version. Nothing that
// was read is given out, or cached, before that. It may follow Release.
func (f *File) Confirm() error {
	f.mu.Lock()
	handle := f.handle
	f.mu.Unlock()
	// Other files check each read as they make it.
	if local, ok := handle.(interface{ Confirm() error }); ok {
		return f.locate(local.Confirm())
	}
	return nil
}

// Keep caches what was made from the file's bytes, unless the file has changed.
func (f *File) Keep(key cache.Key, value any, weight int) {
	if f.Confirm() == nil {
		f.Cache.Put(key, value, weight)
	}
}
