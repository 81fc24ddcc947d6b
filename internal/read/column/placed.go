package column

import (
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/format/parquet"
)

// Placement is what a chunk's offset index shows, or else its page headers. An index keeps it.
type Placement struct {
	Pages []parquet.PageLocation
	// FellBack says that some data page does not use the dictionary.
	FellBack bool
}

// Unplaced reports whether finding a row's page would take a walk over the headers, or a request for the offset index.
func (c *Chunk) Unplaced() bool {
	if c.OffsetIndex.Length > 0 {
		return c.Group.File.Remote() && !c.hasLocations()
	}
	return c.Leaf.MaxRep == 0 && c.knownWalk() == nil
}

// Hot guesses, from its last page, whether the chunk is in the cache and decompressed.
func (c *Chunk) Hot() bool {
	pages, _ := cache.Get[[]parquet.PageLocation](c.Group.File.Cache, c.key(cache.OffsetIndex, 0))
	if w := c.knownWalk(); pages == nil && w != nil {
		pages = w.pages
	}
	return len(pages) > 0 && c.cached(cache.Page, pages[len(pages)-1].Offset)
}

// Placement finds the chunk's pages. It has none if the offset index is unsound, or is absent from a repeated column.
func (c *Chunk) Placement() (Placement, error) {
	if c.OffsetIndex.Length > 0 || c.Leaf.MaxRep > 0 {
		pages, err := c.Locations()
		return Placement{Pages: pages}, err
	}
	w, err := c.walkAll()
	return Placement{w.pages, w.fellBack}, err
}

// Place takes the chunk's pages from p, so that no headers need be walked. It reports false if they do not fit the chunk.
func (c *Chunk) Place(p Placement) bool {
	w := &walk{pages: p.Pages, next: c.Pages.Offset, fellBack: p.FellBack}
	for _, page := range p.Pages {
		if page.Offset < w.next || page.Length <= 0 || page.Length > c.Pages.End()-page.Offset ||
			page.FirstRow != w.rows || page.Rows < 0 || page.Rows > c.Group.Rows-w.rows {
			return false
		}
		w.next, w.rows = page.End(), page.EndRow()
	}
	if w.rows != c.Group.Rows {
		return false
	}
	if c.OffsetIndex.Length > 0 {
		c.Group.File.Cache.Put(c.key(cache.OffsetIndex, 0), p.Pages, locationWeight*len(p.Pages))
		return true
	}
	c.walked.Store(w)
	c.Group.File.Cache.Put(c.key(cache.PageWalk, 0), w, locationWeight*cap(w.pages))
	return true
}
