package column

import (
	"math/bits"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/format/parquet"
)

// These methods say which bytes a stage is about to read, less what the cache
// has, so that a remote store is asked for them all in one wave. They only
// guess: whatever they miss is read when it is needed.

func (c *Chunk) cached(kind cache.Kind, at int64) bool {
	_, ok := cache.Get[any](c.Group.File.Cache, c.key(kind, at))
	return ok
}

func (c *Chunk) hasLocations() bool {
	return c.OffsetIndex.Length > 0 && (c.Group.Fetched.Holds(c.OffsetIndex) || c.cached(cache.OffsetIndex, 0))
}

// WantIndexes appends the offset index, and with summaries the column index.
func (c *Chunk) WantIndexes(dst []parquet.Extent, summaries bool) []parquet.Extent {
	if c.OffsetIndex.Length > 0 && !c.cached(cache.OffsetIndex, 0) {
		dst = append(dst, c.OffsetIndex)
	}
	if summaries && c.ColumnIndex.Length > 0 && !c.cached(cache.ColumnIndex, 0) {
		dst = append(dst, c.ColumnIndex)
	}
	return dst
}

// WantBloom appends what probing for the hashes takes. The header tells where
// the blocks are, but their size is nearly always the power of two that fits.
func (c *Chunk) WantBloom(dst []parquet.Extent, hashes []uint64) []parquet.Extent {
	if !c.cached(cache.BloomHeader, 0) {
		dst = append(dst, c.bloomHead())
	}
	if c.Bloom.Length <= smallBloom+parquet.BloomHeaderRoom || c.cached(cache.BloomBlocks, 0) {
		return dst
	}
	size := int64(1) << (bits.Len64(uint64(c.Bloom.Length)) - 1)
	blocks := parquet.Extent{Offset: c.Bloom.End() - size, Length: size}
	if c.readsBloomWhole(len(hashes), size) {
		return append(dst, blocks)
	}
	for _, hash := range hashes {
		if at := blocks.Offset + parquet.BloomBlockOffset(hash, size); !c.cached(cache.BloomBlocks, at) {
			dst = append(dst, parquet.Extent{Offset: at, Length: parquet.BloomBlockSize})
		}
	}
	return dst
}

// WantDictionary appends the dictionary page, or the whole chunk if that is hardly more.
func (c *Chunk) WantDictionary(dst []parquet.Extent) []parquet.Extent {
	const tinyChunk, usualDictionary = 16 << 10, 64 << 10
	c.mu.Lock()
	loaded := c.dictionary != nil
	c.mu.Unlock()
	switch {
	case loaded || c.Coding == parquet.NotCoded || c.cached(cache.Dictionary, 0):
		return dst
	case c.Pages.Length <= tinyChunk:
		return append(dst, c.Pages)
	case c.DictionarySize == 0:
		return append(dst, parquet.Extent{Offset: c.Pages.Offset, Length: min(c.Pages.Length, usualDictionary)})
	}
	return append(dst, parquet.Extent{Offset: c.Pages.Offset, Length: c.DictionarySize})
}

// WantHeaders appends what PagesAreCoded reads. One request for each header
// would cost more than the chunk does.
func (c *Chunk) WantHeaders(dst []parquet.Extent) []parquet.Extent {
	if c.knownWalk() != nil || c.Pages.Length > 4*remoteRead {
		return dst
	}
	return append(dst, c.Pages)
}

// WantPages appends the pages that hold the given rows, and their dictionary.
func (c *Chunk) WantPages(dst []parquet.Extent, rows selection.Selection, useIndex bool) ([]parquet.Extent, error) {
	var pages []parquet.PageLocation
	if useIndex && c.hasLocations() {
		var err error
		if pages, err = c.Locations(); err != nil {
			return nil, err
		}
	}
	if w := c.knownWalk(); pages == nil && w != nil && c.Leaf.MaxRep == 0 {
		pages = w.pages
	}
	if pages == nil {
		return append(dst, c.prefixFor(rows)), nil
	}
	coded := false
	for i := range pages {
		p := &pages[i]
		if next := rows.Next(p.FirstRow); next < 0 || next >= p.EndRow() {
			continue
		}
		coded = coded || c.Coding != parquet.PartlyCoded || int64(i) < c.CodedPages
		if c.Leaf.MaxRep > 0 || !c.cached(cache.Page, p.Offset) {
			dst = AppendPage(dst, pages, i, c.Leaf, c.Pages)
		}
	}
	if coded {
		dst = c.WantDictionary(dst)
	}
	return dst, nil
}

// AppendPage appends the bytes that reading the rows of one of a chunk's pages takes, besides its dictionary.
func AppendPage(dst []parquet.Extent, pages []parquet.PageLocation, i int, leaf *parquet.Leaf, chunk parquet.Extent) []parquet.Extent {
	// A header may be read by itself, with room to spare.
	dst = append(dst, parquet.Extent{Offset: pages[i].Offset, Length: min(max(pages[i].Length, usualHeader), chunk.End()-pages[i].Offset)})
	if leaf.MaxRep > 0 && i+1 < len(pages) { // a row's end is seen only at the next row's start
		dst = append(dst, pages[i+1].Extent)
	}
	return dst
}

// prefixFor guesses how much to fetch of a chunk whose pages can only be found in
// turn: all of it, unless its first rows will do or it is so long that it must be streamed.
func (c *Chunk) prefixFor(rows selection.Selection) parquet.Extent {
	const usualPage = 1 << 20
	prefix := c.Pages
	if prefix.Length > 4*remoteRead {
		prefix.Length = remoteRead
	}
	if _, end := rows.Hull(0, c.Group.Rows); end <= c.Group.Rows/8 {
		needed := float64(c.Pages.Length) * float64(end) / float64(c.Group.Rows)
		prefix.Length = min(prefix.Length, c.DictionarySize+usualPage+int64(2*needed))
	}
	return prefix
}
