package source

import (
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/parquet"
)

// Prefetcher holds ranges of a remote file that were fetched in waves, and
// serves reads from them. Tasks that want the same bytes share one request.
type Prefetcher struct {
	File *File

	mu      sync.RWMutex
	regions []*region

	findTail sync.Once
	tail     tail
}

// region is a range that has been fetched, or is on its way.
type region struct {
	parquet.Extent
	data   []byte
	owners []any
	filled bool
	// wave is closed when the requests that fill it are over, well or not.
	wave chan struct{}
}

func (r *region) covers(offset int64) bool { return r.Offset <= offset && offset < r.End() }

// heldAt returns the fetched bytes that begin at an offset, under mu.
func (p *Prefetcher) heldAt(offset int64) []byte {
	p.findTail.Do(func() { p.tail = p.File.knownTail() })
	if at := offset - p.tail.offset; at >= 0 && at < int64(len(p.tail.data)) {
		return p.tail.data[at:]
	}
	for _, r := range p.regions {
		if r.filled && r.covers(offset) {
			return r.data[offset-r.Offset:]
		}
	}
	return p.File.preloadedAt(offset)
}

// Holds reports whether the ranges can all be read without a request.
func (p *Prefetcher) Holds(extents ...parquet.Extent) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, e := range extents {
		for at := e.Offset; at < e.End(); {
			held := p.heldAt(at)
			if held == nil {
				return false
			}
			at += int64(len(held))
		}
	}
	return true
}

// ReadAt fills dst from what has been fetched, and the rest from the file.
func (p *Prefetcher) ReadAt(dst []byte, offset int64) error {
	if !p.File.Remote() {
		return p.File.ReadAt(dst, offset)
	}
	p.mu.RLock()
	for len(dst) > 0 {
		n := copy(dst, p.heldAt(offset))
		if n == 0 {
			break
		}
		dst, offset = dst[n:], offset+int64(n)
	}
	p.mu.RUnlock()
	return p.File.readInParts(dst, offset)
}

// Fetch gets the ranges in one wave of requests, and holds them until Drop.
// It reorders wanted. Fetching is only ever a saving, so whatever the
// memory limit has no room for is left to be read when it is needed.
func (p *Prefetcher) Fetch(owner any, wanted []parquet.Extent) error {
	return p.fetch(owner, wanted, p.File.ownRequests)
}

// FetchIndexes is Fetch for page indexes. Those of neighbouring row groups lie
// side by side, and come in the same requests.
func (p *Prefetcher) FetchIndexes(owner any, wanted []parquet.Extent) error {
	return p.fetch(owner, wanted, p.File.sharedRequests)
}

func (p *Prefetcher) fetch(owner any, wanted []parquet.Extent, requestsFor func([]*region) []request) error {
	if len(wanted) == 0 {
		return nil
	}
	p.File.noteNeeds(wanted)
	mine, others := p.claim(owner, wanted)
	if len(mine) > 0 {
		if err := p.fill(mine, requestsFor); err != nil {
			return err
		}
	}
	for _, r := range others {
		<-r.wave // if it failed, a later read meets the error again
	}
	return nil
}

// claim makes owner an owner of regions that cover the ranges, and returns those
// that it has to fill and those that were there already.
func (p *Prefetcher) claim(owner any, wanted []parquet.Extent) (mine, others []*region) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var missing []parquet.Extent
	for _, e := range wanted {
		for e.Length > 0 {
			end := e.Offset
			if i := slices.IndexFunc(p.regions, func(r *region) bool { return r.covers(e.Offset) }); i >= 0 {
				r := p.regions[i]
				end, others = r.End(), append(others, r)
				if !slices.Contains(r.owners, owner) {
					r.owners = append(r.owners, owner)
				}
			} else if end += int64(len(p.heldAt(e.Offset))); end == e.Offset {
				missing = append(missing, e)
				break
			}
			e = parquet.Extent{Offset: end, Length: e.End() - end}
		}
	}
	wave := make(chan struct{})
	for _, e := range merge(missing, p.File.Price().Gap()) {
		if data := p.File.spareMemory(e.Length); data != nil {
			e.Length = int64(len(data))
			mine = append(mine, &region{Extent: e, data: data, owners: []any{owner}, wave: wave})
		}
	}
	p.regions = append(p.regions, mine...)
	return mine, others
}

func (p *Prefetcher) fill(regions []*region, requestsFor func([]*region) []request) error {
	defer close(regions[0].wave)
	if err := sendAll(requestsFor(regions)); err != nil {
		return fault.InFile(err, p.File.Name())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range regions {
		r.filled = true
	}
	return nil
}

// Drop frees the ranges that only this owner holds, or with nil all of them.
func (p *Prefetcher) Drop(owner any) {
	if !p.File.Remote() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regions = slices.DeleteFunc(p.regions, func(r *region) bool {
		r.owners = slices.DeleteFunc(r.owners, func(other any) bool { return owner == nil || other == owner })
		if len(r.owners) == 0 {
			p.File.Budget.Put(r.data)
		}
		return len(r.owners) == 0
	})
}
