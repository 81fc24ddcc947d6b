package source

import (
	"cmp"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/storage"
)

// RemoteRequests is how many tasks of one scan may wait on a remote store at once.
const RemoteRequests = 96

// largestRequest is the size above which a range is fetched in parallel parts.
const largestRequest = 8 << 20

// Remote reports whether requests take long enough to be merged and made ahead of need.
func (f *File) Remote() bool {
	_, remote := f.store.(storage.Remote)
	return remote
}

// Prefetcher holds ranges of a file that were fetched in waves, and serves reads from them.
type Prefetcher struct {
	File *File

	mu      sync.RWMutex
	regions []region
}

type region struct {
	offset int64
	data   []byte
	owner  any
}

func (p *Prefetcher) find(e parquet.Extent) []byte {
	for _, r := range p.regions {
		if at := e.Offset - r.offset; at >= 0 && at+e.Length <= int64(len(r.data)) {
			return r.data[at:]
		}
	}
	return nil
}

// Holds reports whether a range has been fetched.
func (p *Prefetcher) Holds(e parquet.Extent) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.find(e) != nil
}

// ReadAt fills dst from what has been fetched, or else from the file.
func (p *Prefetcher) ReadAt(dst []byte, offset int64) error {
	p.mu.RLock()
	copied := copy(dst, p.find(parquet.Extent{Offset: offset, Length: int64(len(dst))}))
	p.mu.RUnlock()
	return p.File.ReadAt(dst[copied:], offset)
}

// Fetch gets the ranges in one wave of requests, and holds them until Drop.
// It reorders wanted. Fetching is only ever a saving, so a range that the
// memory limit has no room for is left to be read when it is needed.
func (p *Prefetcher) Fetch(owner any, wanted []parquet.Extent) error {
	wanted = slices.DeleteFunc(wanted, func(e parquet.Extent) bool { return e.Length <= 0 || p.Holds(e) })
	file := p.File
	var regions []region
	var wave sync.WaitGroup
	var failure error
	var once sync.Once
	turns := make(chan struct{}, 32)
	for _, e := range merge(wanted, file.Price().Gap()) {
		if limit := file.Budget.Limit(); limit > 0 && file.Budget.Used()+e.Length > limit/2 {
			continue
		}
		data, err := file.Budget.Get(int(e.Length))
		if err != nil {
			continue
		}
		regions = append(regions, region{e.Offset, data, owner})
		for at := 0; at < len(data); at += largestRequest {
			turns <- struct{}{}
			wave.Go(func() {
				defer func() { <-turns }()
				if err := file.ReadAt(data[at:min(at+largestRequest, len(data))], e.Offset+int64(at)); err != nil {
					once.Do(func() { failure = err })
				}
			})
		}
	}
	wave.Wait()
	if failure != nil {
		for _, r := range regions {
			file.Budget.Put(r.data)
		}
		return failure
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regions = append(p.regions, regions...)
	return nil
}

// Drop frees the ranges of one owner, or with nil of all.
func (p *Prefetcher) Drop(owner any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regions = slices.DeleteFunc(p.regions, func(r region) bool {
		drop := owner == nil || r.owner == owner
		if drop {
			p.File.Budget.Put(r.data)
		}
		return drop
	})
}

// merge joins ranges that lie within gap bytes of each other.
func merge(extents []parquet.Extent, gap int64) []parquet.Extent {
	slices.SortFunc(extents, func(a, b parquet.Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	merged := extents[:0]
	for _, e := range extents {
		if last := len(merged) - 1; last >= 0 && e.Offset <= merged[last].End()+gap {
			merged[last].Length = max(merged[last].Length, e.End()-merged[last].Offset)
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}
