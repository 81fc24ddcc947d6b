// Package lake has what table formats share: cached reads of metadata, Avro containers,
// evidence for the prover, columns matched by id, and sets of deleted rows.
package lake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// Reader fetches a table's metadata for one scan, and counts the requests.
type Reader struct {
	Env *table.Env
	// Scope tells this table from one at the same path of another server.
	Scope string

	lastSchema atomic.Pointer[AvroSchema]
}

// Place is a file or a folder in a store.
type Place struct {
	Store storage.Store
	Path  string
}

// Join returns a place within a folder.
func (p Place) Join(names ...string) Place {
	return Place{p.Store, strings.TrimSuffix(p.Path, "/") + "/" + strings.Join(names, "/")}
}

// Remote reports whether reading the place takes requests.
func (p Place) Remote() bool { return source.IsRemote(p.Store) }

// Blame locates an error, unless that is nil or has a location.
func (p Place) Blame(err error) error { return fault.InFile(err, storage.Redact(p.Path)) }

// NamesIn lists a local folder without describing its files, which would take far longer.
func NamesIn(folder string) ([]string, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(0)
	return names, cmp.Or(err, dir.Close())
}

// Stat describes a file. Of a remote one it also fetches the last tail bytes.
func (r *Reader) Stat(p Place, tail int64) (storage.Object, error) {
	obj, err := r.Env.Stat(p.Store, p.Path, int(min(max(tail, 0), largestMetadata)))
	if err == nil && obj.Dir {
		err = fault.Corrupt("a folder is where a file should be")
	}
	return obj, p.Blame(err)
}

// Lacks reports whether a file is known not to be there, as a table's next commit usually is.
func (r *Reader) Lacks(p Place) bool {
	if store, can := p.Store.(interface {
		Lacks(ctx context.Context, path string) bool
	}); can {
		r.Env.CountLookup(p.Store)
		return store.Lacks(r.Env.Ctx, p.Path)
	}
	_, err := r.Stat(p, 0)
	return errors.Is(err, fs.ErrNotExist)
}

// ReadRange reads a part of one version of a file.
func (r *Reader) ReadRange(store storage.Store, obj storage.Object, offset, length int64) ([]byte, error) {
	return r.ReadInto(nil, store, obj, offset, length)
}

// ReadInto is ReadRange that uses a buffer if that is large enough.
func (r *Reader) ReadInto(buffer []byte, store storage.Store, obj storage.Object, offset, length int64) ([]byte, error) {
	if offset < 0 || length < 0 || length > obj.Size-offset {
		return nil, fault.Corrupt("the file is shorter than the table's metadata says")
	} else if length > largestMetadata {
		return nil, fault.Unsupported("a metadata file of %d bytes", length)
	}
	data := buffer
	if int64(cap(data)) < length {
		data = make([]byte, length)
	}
	data = data[:length]
	if store == storage.Local && offset == 0 && length > 0 && length <= smallFile && r.Env.Ctx.Err() == nil && readLocal(data, obj) {
		r.Env.Turn.GiveWay()
		r.Env.Metrics.Add(metrics.ReadRequests, 1)
		r.Env.Metrics.Add(metrics.BytesRead, length)
		return data, nil
	}
	file := source.NewFile(&r.Env.Env, store, obj)
	err := file.ReadAt(data, offset)
	return data, cmp.Or(err, file.Release())
}

// smallFile is the size up to which opening a local file costs more than reading it.
const smallFile = 32 << 10

// UsualSize is enough for most small files to come with the request that finds their size.
const UsualSize = 256 << 10

// ReadWhole reads a file, in one request if sizeHint is enough.
func (r *Reader) ReadWhole(p Place, sizeHint int64) ([]byte, error) {
	obj, err := r.Stat(p, max(sizeHint, UsualSize))
	if err != nil {
		return nil, err
	}
	data, err := r.ReadRange(p.Store, obj, 0, obj.Size)
	return data, p.Blame(err)
}

// KeyOf names a file that is written once, under a name that is never used
// again. So a remote one need not be asked about, though a local one is.
func (r *Reader) KeyOf(p Place) (cache.Key, error) {
	version := r.Scope
	if !p.Remote() {
		obj, err := r.Stat(p, 0)
		if err != nil {
			return cache.Key{}, err
		}
		version = obj.Version
	}
	return Key(p.Path, version), nil
}

// Key names one version of a metadata file in the cache. Without a version, it names nothing that is cached.
func Key(path, version string) cache.Key {
	if version == "" {
		version = rand.Text()
	}
	return cache.Key{File: cache.Digest(path, version), Kind: cache.TableMetadata}
}

// LoadRecords returns the records of an Avro file that is written once.
func LoadRecords[T any, P Record[T]](r *Reader, p Place, key cache.Key, size int64, opened func()) ([]T, error) {
	records, err := cache.Load(r.Env.Ctx, r.Env.Cache, key, func() ([]T, int, error) {
		opened()
		data, err := r.ReadWhole(p, size)
		if err != nil {
			return nil, 0, err
		}
		c, blocks, err := r.OpenContainer(data)
		if err != nil {
			return nil, 0, err
		}
		records, weight, err := DecodeBlocks[T, P](r, c, blocks)
		if err == nil && int64(len(data)) < size { // it may have been cut between two blocks
			err = fault.Corrupt("the file has %d bytes, and should have %d", len(data), size)
		}
		return records, weight + len(data), err
	})
	return records, p.Blame(err)
}

// Load returns what decode makes of a file that is written once, or of the part of it at an offset.
func Load[T any](r *Reader, p Place, offset int64, decode func() (value T, weight int, err error)) (value T, err error) {
	key, err := r.KeyOf(p)
	if err == nil {
		key.At = offset
		value, err = cache.Load(r.Env.Ctx, r.Env.Cache, key, decode)
	}
	return value, p.Blame(err)
}

// LoadList is LoadRecords for a file that a snapshot names.
func LoadList[T any, P Record[T]](r *Reader, p Place, size int64) ([]T, error) {
	key, err := r.KeyOf(p)
	if err != nil {
		return nil, err
	}
	return LoadRecords[T, P](r, p, key, size, func() {})
}
