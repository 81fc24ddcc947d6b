package source

import (
	"slices"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/format/parquet"
)

// HasFooter reports whether the cache has the footer.
func (f *File) HasFooter() bool {
	_, cached := cache.Get[cachedFooter](f.Cache, f.Key(cache.Footer, 0))
	return cached
}

// HasTail reports whether the file's end has been preloaded.
func (f *File) HasTail() bool { return f.longTail != nil }

// Preload fetches some ranges of a remote file in one wave, before its footer is loaded, and holds them as long as
// the File lasts. It reorders wanted. Whatever the memory limit has no room for is left to be read when it is needed.
func (f *File) Preload(wanted []parquet.Extent) error {
	var regions []*region
	wanted = slices.DeleteFunc(wanted, func(e parquet.Extent) bool { return e.Offset < 0 || e.Length <= 0 || e.End() > f.Object.Size })
	for _, e := range merge(wanted, f.Price().Gap()) {
		if data := f.spareMemory(e.Length); int64(len(data)) == e.Length {
			regions = append(regions, &region{Extent: e, data: data})
		} else {
			f.Budget.Put(data)
		}
	}
	err := sendAll(f.ownRequests(regions))
	for _, r := range regions {
		switch {
		case err != nil:
			f.Budget.Put(r.data)
		case r.End() == f.Object.Size:
			f.longTail = r.data
		default:
			f.preloaded = append(f.preloaded, tail{r.Offset, r.data})
		}
	}
	return err
}

// PreloadAll is Preload for the whole file, which may have its footer but no other user.
func (f *File) PreloadAll() error {
	if int64(len(f.lastBytes())) == f.Object.Size {
		return nil
	}
	f.Budget.Put(f.longTail)
	f.longTail = nil
	return f.Preload([]parquet.Extent{{Length: f.Object.Size}})
}

// preloadedAt returns the bytes in hand that begin at an offset.
func (f *File) preloadedAt(offset int64) []byte {
	for _, r := range f.preloaded {
		if at := offset - r.offset; at >= 0 && at < int64(len(r.data)) {
			return r.data[at:]
		}
	}
	return nil
}
