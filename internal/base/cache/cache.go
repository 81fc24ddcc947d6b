// Package cache keeps everything that scans remember under one byte budget.
//
// Nothing is ever invalidated. A key names one version of one file, so a file
// that changes is simply asked for under other keys.
package cache

import (
	"context"
	"hash/maphash"
	"math"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
)

// ID is a 128-bit digest of a file's identity and version, or of a filter.
type ID [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Digest returns the ID of the given parts.
func Digest[T string | []byte](parts ...T) (id ID) {
	for _, part := range parts {
		for i, seed := range seeds {
			var hash uint64
			switch part := any(part).(type) {
			case string:
				hash = maphash.String(seed, part)
			case []byte:
				hash = maphash.Bytes(seed, part)
			}
			id[i] = maphash.Comparable(seed, [2]uint64{id[i], hash})
		}
	}
	return id
}

// With returns an ID that combines id with one more value. A nil value and an empty one give different IDs.
func (id ID) With(value []byte) ID {
	for i, word := range Digest(value) {
		if value == nil {
			word = ^word
		}
		id[i] = maphash.Comparable(seeds[i], [2]uint64{id[i], word})
	}
	return id
}

// Kind is what an entry holds.
type Kind uint64

// The kinds.
const (
	Footer Kind = iota
	Schema
	OffsetIndex
	ColumnIndex
	PageWalk
	BloomHeader
	BloomBlocks
	Dictionary
	Page
	Condition
	// Seen marks a remote path whose footer has been fetched.
	Seen
	// TableMetadata is a decoded file of a table format, or with Filter a part of one.
	TableMetadata
	AvroSchema
	// IndexBlock is a decoded block of an index's segment, and IndexBytes a stretch of a remote one.
	IndexBlock
	IndexBytes
	// SnappyParts is where the parts of a Snappy page begin.
	SnappyParts
)

// Key names an entry.
type Key struct {
	File   ID
	Kind   Kind
	At     int64 // an offset in the file, or a row group
	Filter ID
}

type entry struct {
	value  any
	weight uint32
}

// entryOverhead is about what the key and the cache's own records take.
const entryOverhead = 200

// Cache is safe for concurrent use. Its values are shared, so never changed.
type Cache struct {
	entries *otter.Cache[Key, entry]
	size    atomic.Int64
	recent  reuse

	hits, misses atomic.Int64
}

// New returns a cache of size bytes. With 0 it keeps nothing.
func New(size int64) *Cache {
	c := &Cache{entries: otter.Must(&otter.Options[Key, entry]{
		MaximumWeight: uint64(max(size, 1)),
		Weigher:       func(_ Key, e entry) uint32 { return e.weight },
		Executor:      func(upkeep func()) { upkeep() }, // no goroutine outlives a scan
		Logger:        &otter.NoopLogger{},
	})}
	c.size.Store(size)
	return c
}

// Size returns the budget.
func (c *Cache) Size() int64 { return c.size.Load() }

// Usage returns the bytes and the entries that are held.
func (c *Cache) Usage() (bytes, entries int64) {
	return int64(c.entries.WeightedSize()), int64(c.entries.EstimatedSize())
}

// Lookups counts those so far that found an entry, and those that found none.
func (c *Cache) Lookups() (hits, misses int64) { return c.hits.Load(), c.misses.Load() }

// Resize changes the budget, and evicts what no longer fits.
func (c *Cache) Resize(size int64) {
	c.size.Store(size)
	c.entries.SetMaximum(uint64(max(size, 1)))
}

// Clear forgets everything.
func (c *Cache) Clear() {
	c.entries.InvalidateAll()
	c.recent.clear()
}

func newEntry(value any, weight int) entry {
	return entry{value, uint32(min(int64(weight)+entryOverhead, math.MaxUint32))}
}

// Put stores a value that takes about weight bytes.
func (c *Cache) Put(key Key, value any, weight int) {
	if int64(weight) < c.Size() {
		c.entries.Set(key, newEntry(value, weight))
	}
}

// Get returns a stored value.
func Get[T any](c *Cache, key Key) (value T, ok bool) {
	e, _ := c.entries.GetIfPresent(key)
	value, ok = e.value.(T)
	if ok {
		c.hits.Add(1)
	} else {
		c.misses.Add(1)
	}
	return value, ok
}

// Load returns a stored value, or calls load and stores its result. However
// many ask at once, one of them loads.
func Load[T any](ctx context.Context, c *Cache, key Key, load func() (value T, weight int, err error)) (T, error) {
	if value, ok := Get[T](c, key); ok {
		return value, nil
	}
	for {
		mine := false
		e, err := c.entries.Get(ctx, key, otter.LoaderFunc[Key, entry](func(context.Context, Key) (entry, error) {
			mine = true
			value, weight, err := load()
			return newEntry(value, weight), err
		}))
		// Another's failure may be its own: a cancellation, or a lower limit.
		if err == nil || mine || ctx.Err() != nil {
			value, _ := e.value.(T)
			if err != nil && !mine {
				err = ctx.Err()
			}
			return value, err
		}
	}
}
