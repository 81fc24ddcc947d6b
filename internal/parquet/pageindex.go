package parquet

import "github.com/winnow/winnow/internal/thrift"

// PageLocation places a data page in the file and in its row group.
type PageLocation struct {
	Extent
	FirstRow, Rows int64
}

// EndRow returns the row after the page's last.
func (p *PageLocation) EndRow() int64 { return p.FirstRow + p.Rows }

// ParseOffsetIndex returns the data pages of a chunk with the given number of
// rows, or nil if the index does not describe that chunk.
func ParseOffsetIndex(buf []byte, chunk *Chunk, rows int64) []PageLocation {
	var pages []PageLocation
	r := thrift.NewReader(buf, 0)
	for field := (thrift.Field{}); r.Next(&field); {
		if field.Tag != thrift.List|1 {
			r.Skip(field)
			continue
		}
		const smallestEntry = 7
		n := r.List(thrift.Struct)
		if n > len(buf)/smallestEntry {
			return nil
		}
		pages = make([]PageLocation, n)
		for i := range pages {
			pages[i] = decodePageLocation(&r)
		}
	}
	if r.Err() != nil || len(pages) == 0 || pages[0].FirstRow != 0 {
		return nil
	}
	// The pages must tile the chunk, or a page left out would pass for part of another.
	end, endRow := chunk.Pages.End(), rows
	for i := len(pages) - 1; i >= 0; i-- {
		p := &pages[i]
		if p.Offset < chunk.Pages.Offset || p.Length <= 0 || p.Length != end-p.Offset || p.FirstRow < 0 || p.FirstRow > endRow {
			return nil
		}
		p.Rows = endRow - p.FirstRow
		end, endRow = p.Offset, p.FirstRow
	}
	return pages
}

func decodePageLocation(r *thrift.Reader) PageLocation {
	p := PageLocation{FirstRow: -1}
	for field := (thrift.Field{}); r.Next(&field); {
		switch field.Tag {
		case thrift.Int | 1:
			p.Offset = r.Int()
		case thrift.Int | 2:
			p.Length = r.Int()
		case thrift.Int | 3:
			p.FirstRow = r.Int()
		default:
			r.Skip(field)
		}
	}
	return p
}

// ColumnIndex summarizes each data page of a chunk.
type ColumnIndex struct {
	Pages Summaries
	// HidesValues: some page is flagged as all null, and is not proven to be.
	HidesValues bool
}

// ParseColumnIndex decodes the index of the given pages, and keeps views of buf.
// It returns nil if the index does not describe those pages.
func ParseColumnIndex(buf []byte, leaf *Leaf, w Writer, pages []PageLocation) *ColumnIndex {
	stats := make([]statistics, len(pages))
	for i := range stats {
		stats[i].nulls, stats[i].nans = unknown, unknown
	}
	nullPages := make([]bool, len(pages))
	required := 0
	r := thrift.NewReader(buf, 0)
	for field := (thrift.Field{}); r.Next(&field); {
		var of thrift.Tag
		var read func(i int)
		switch field.Tag {
		case thrift.List | 1:
			of, read = thrift.Bool, func(i int) { nullPages[i] = r.BoolElement() }
		case thrift.List | 2:
			of, read = thrift.Binary, func(i int) { stats[i].min = r.Binary() }
		case thrift.List | 3:
			of, read = thrift.Binary, func(i int) { stats[i].max = r.Binary() }
		case thrift.List | 5:
			of, read = thrift.Int, func(i int) { stats[i].nulls = r.Int() }
		case thrift.List | 8:
			of, read = thrift.Int, func(i int) { stats[i].nans = r.Int() }
		default:
			r.Skip(field)
			continue
		}
		if r.List(of) != len(pages) {
			return nil
		}
		for i := range pages {
			read(i)
		}
		required |= 1 << field.ID()
	}
	if r.Err() != nil || required&0b1110 != 0b1110 {
		return nil
	}

	index := &ColumnIndex{Pages: makeSummaries(len(pages), leaf)}
	trusted := leaf.trustsBounds(w)
	for i := range stats {
		st := &stats[i]
		if nullPages[i] {
			st.min, st.max = nil, nil // filler
		}
		s := st.summary(leaf, w, pages[i].Rows, trusted)
		if nullPages[i] && !s.Has(OnlyNulls) {
			index.HidesValues = true
			s = Summary{}
		}
		index.Pages.set(i, &s)
	}
	return index
}
