package index

import (
	"slices"

	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/read/column"
)

// A file's page locations stand in for the offset indexes that it lacks. They also tell
// which of its bytes hold some rows before its footer has been read.
//
//	directory: count, then each row group's block, of length 0 if it has none | each row group's rows
//	row group: count, then for each column its position, and as bytes its pages
//	pages:     1 if a page does not use the dictionary | count | each one's gap, length and rows
//	           the chunk's offset and length | how many pages use the dictionary

const (
	// PlacedChunk is the size up to which a chunk is read whole, so that its pages need no places.
	PlacedChunk = 16 << 10
	// WholeFile is the size up to which a remote file is fetched whole, so that its chunks need no places.
	WholeFile = 256 << 10
)

// Layout places one file's page locations, whose blocks count from their own start. The zero value is none.
type Layout struct {
	parquet.Extent
	directory ref
}

func (s *Segment) layoutOf(m *Member) *Section {
	return &Section{Extent: ref{Offset: s.pages.Offset + m.Pages.Offset, Length: m.Pages.Length}}
}

// placedGroup is a row group in a directory of page locations.
type placedGroup struct {
	block ref
	rows  int64
}

func (s *Segment) placedGroups(m *Member) (*Section, []placedGroup, error) {
	if m.Pages.Length == 0 {
		return nil, nil, nil
	}
	in := s.layoutOf(m)
	if s.pages.Length > largestDirectory && in.Length <= largestDirectory {
		if err := s.fetch([]ref{in.Extent}); err != nil {
			return nil, nil, err
		}
	}
	groups, err := loadBlock(s, in, m.Pages.directory, func(d *decoder) ([]placedGroup, int, error) {
		groups := make([]placedGroup, d.count())
		for i := range groups {
			groups[i].block = d.ref(in.Length)
		}
		for i := 0; i < len(groups) && s.lone == nil; i++ {
			groups[i].rows = d.number(MostRows)
		}
		return groups, 24 * len(groups), d.err("a directory of page locations")
	})
	return in, groups, err
}

// Placed is a column's pages in one row group. It has none if the chunk is read whole.
type Placed struct {
	Leaf  int
	Chunk parquet.Extent
	// Coded is how many of the first pages need the dictionary.
	Coded int
	column.Placement
}

// eachPlaced shows visit those columns of a row group that are wanted. visit reports whether the pages are sound.
func (s *Segment) eachPlaced(in *Section, block ref, wanted func(leaf int) bool, visit func(Placed) bool) error {
	if block.Length == 0 {
		return nil
	}
	return s.blocks(in, []ref{block}, func(_ int, payload []byte) error {
		d := decoder{rest: payload}
		for range d.count() {
			leaf, pages := int(d.number(1<<31-1)), decoder{rest: d.bytes()}
			if !d.bad && wanted(leaf) {
				placed := decodePlaced(&pages, leaf)
				d.require(!pages.bad && visit(placed))
			}
		}
		return d.err("a block of page locations")
	})
}

// PlacePages tells chunks of one row group where their pages are, as far as the segment knows.
func (s *Segment) PlacePages(m *Member, group int, chunks []*column.Chunk) error {
	if len(chunks) == 0 {
		return nil
	}
	in, groups, err := s.placedGroups(m)
	if err != nil || group >= len(groups) {
		return err
	}
	var at int
	return s.eachPlaced(in, groups[group].block, func(leaf int) bool {
		at = slices.IndexFunc(chunks, func(c *column.Chunk) bool { return c.Leaf.Index == leaf })
		return at >= 0
	}, func(p Placed) bool { return len(p.Pages) == 0 || chunks[at].Place(p.Placement) })
}

// Extents returns the bytes of a file that hold some columns of some rows. lacks reports whether a range has none of those rows.
func (s *Segment) Extents(m *Member, leaves []*parquet.Leaf, lacks func(from, to int64) bool) (extents []parquet.Extent, err error) {
	in, groups, err := s.placedGroups(m)
	first, at := int64(0), 0
	wanted := func(leaf int) bool {
		at = slices.IndexFunc(leaves, func(l *parquet.Leaf) bool { return l.Index == leaf })
		return at >= 0
	}
	for i := 0; i < len(groups) && err == nil; i, first = i+1, first+groups[i].rows {
		if first+groups[i].rows > m.Rows {
			return nil, damaged("its row groups have too many rows")
		}
		if lacks(first, first+groups[i].rows) {
			continue
		}
		err = s.eachPlaced(in, groups[i].block, wanted, func(p Placed) bool {
			if len(p.Pages) > 0 && p.Pages[len(p.Pages)-1].EndRow() != groups[i].rows {
				return false
			}
			extents = p.appendExtents(extents, leaves[at], func(from, to int64) bool { return lacks(first+from, first+to) })
			return true
		})
	}
	return extents, err
}

func (p *Placed) appendExtents(dst []parquet.Extent, leaf *parquet.Leaf, lacks func(from, to int64) bool) []parquet.Extent {
	if len(p.Pages) == 0 {
		return append(dst, p.Chunk)
	}
	coded := false
	for i := range p.Pages {
		if page := &p.Pages[i]; !lacks(page.FirstRow, page.EndRow()) {
			dst, coded = column.AppendPage(dst, p.Pages, i, leaf, p.Chunk), coded || i < p.Coded
		}
	}
	if coded && p.Pages[0].Offset > p.Chunk.Offset {
		dst = append(dst, parquet.Extent{Offset: p.Chunk.Offset, Length: p.Pages[0].Offset - p.Chunk.Offset})
	}
	return dst
}

func decodePlaced(d *decoder, leaf int) Placed {
	p := Placed{Leaf: leaf, Placement: column.Placement{FellBack: d.flag(), Pages: make([]parquet.PageLocation, d.count())}}
	var last parquet.PageLocation
	for i := range p.Pages {
		page := &p.Pages[i]
		page.Offset = last.End() + d.number(anyNumber-last.End())
		page.Length, page.FirstRow, page.Rows = d.number(anyNumber), last.EndRow(), d.number(MostRows)
		last = *page
	}
	if len(d.rest) > 0 { // version 1 ends here
		p.Chunk, p.Coded = d.ref(anyNumber), int(d.number(int64(len(p.Pages))))
	}
	return p
}

func (p *Placed) encode() (e encoder) {
	e.flag(p.FellBack)
	e.number(int64(len(p.Pages)))
	var end int64
	for _, page := range p.Pages {
		e.number(page.Offset - end)
		e.number(page.Length)
		e.number(page.Rows)
		end = page.End()
	}
	e.ref(p.Chunk)
	e.number(int64(p.Coded))
	return e
}

// WriteLayout adds a file's page locations to a draft, given those in each row group.
func (d *Draft) WriteLayout(groupRows []int64, groups [][]Placed) (Layout, error) {
	d.origin = d.Size()
	var directory encoder
	directory.number(int64(len(groups)))
	for _, columns := range groups {
		if len(columns) == 0 {
			directory.ref(ref{})
			continue
		}
		var block encoder
		block.number(int64(len(columns)))
		for _, c := range columns {
			block.number(int64(c.Leaf))
			block.bytes(c.encode())
		}
		directory.ref(d.block(block))
	}
	if d.Size() == d.origin {
		return Layout{}, d.err
	}
	for _, rows := range groupRows {
		directory.number(rows)
	}
	at := d.block(directory)
	return Layout{ref{Offset: d.origin, Length: at.End()}, at}, d.err
}

// CopyLayout adds to a draft the page locations of another segment's member.
func (d *Draft) CopyLayout(from *Segment, m *Member) (Layout, error) {
	if m.Pages.Length == 0 {
		return Layout{}, nil
	}
	data, at := make([]byte, m.Pages.Length), ref{Offset: d.Size(), Length: m.Pages.Length}
	err := from.readAt(data, from.layoutOf(m).Offset)
	d.write(data)
	return Layout{at, m.Pages.directory}, err
}
