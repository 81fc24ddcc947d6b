package inspect

import (
	"cmp"
	"errors"
	"slices"

	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
)

// columnPart is a column in one file.
type columnPart struct {
	leaf   *parquet.Leaf
	footer *parquet.Footer
	// chunks and summaries are by row group, and empty where the metadata is unreadable.
	chunks    []parquet.Chunk
	summaries []parquet.Summary
	// version is 0 if no page was looked at.
	version int
	problem error
}

// readColumn gathers a column's metadata. With probe it reads a page header for the version.
// On a local disk it also reads what the footer leaves open, as a scan would.
func readColumn(file *source.File, leaf *parquet.Leaf, probe bool) *columnPart {
	groups := file.Footer.GroupRows
	part := &columnPart{leaf: leaf, footer: file.Footer, chunks: make([]parquet.Chunk, len(groups)), summaries: make([]parquet.Summary, len(groups))}
	for i, rows := range groups {
		if rows == 0 {
			continue
		}
		chunk, err := file.Footer.Chunk(i, leaf)
		if err != nil {
			part.problem = cmp.Or(part.problem, err)
			continue
		}
		part.chunks[i], part.summaries[i] = chunk, file.Footer.GroupSummary(i, leaf)
		if probe {
			part.version, err = pageVersion(file, &chunk)
			probe = false
		}
		if err == nil && !file.Remote() && (chunk.Coding == parquet.PerhapsCoded || part.summaries[i].Has(parquet.Unconfirmed)) {
			err = part.settle(column.NewGroup(file, i))
		}
		part.problem = cmp.Or(part.problem, err)
	}
	return part
}

// settle finds out whether a chunk's dictionary is complete, and whether its bounds hold.
func (p *columnPart) settle(group *column.Group) (err error) {
	defer func() { err = cmp.Or(err, group.Release()) }()
	c, err := group.Chunk(p.leaf)
	if err != nil {
		return err
	}
	if s := &p.summaries[group.Index]; s.Has(parquet.Unconfirmed) {
		_, pages, err := c.PageSummaries()
		if err != nil {
			return err
		} else if pages != nil && pages.Confirms {
			*s = s.Confirmed()
		}
	}
	if c.Coding != parquet.PerhapsCoded {
		return nil
	}
	coded, err := c.PagesAreCoded()
	if coded {
		p.chunks[group.Index].Coding = parquet.WhollyCoded
	} else if err == nil {
		p.chunks[group.Index].Coding = parquet.PartlyCoded
	}
	return err
}

// pageVersion reads a chunk's first data page header. The footer cannot be
// asked: Arrow's writer lists pages of both versions there as V1.
func pageVersion(file *source.File, chunk *parquet.Chunk) (int, error) {
	at, want := chunk.Pages.Offset+chunk.DictionarySize, int64(256)
	for at < chunk.Pages.End() {
		buf := make([]byte, min(want, chunk.Pages.End()-at))
		if err := file.ReadAt(buf, at); err != nil {
			return 0, err
		}
		switch h, err := parquet.ParsePageHeader(buf); {
		case errors.Is(err, parquet.ErrShortHeader) && want <= min(int64(len(buf)), file.Limits.PageSize/4):
			want *= 4
		case err != nil:
			return 0, err
		case h.Type == parquet.DataPageV1:
			return 1, nil
		case h.Type == parquet.DataPageV2:
			return 2, nil
		default:
			at += h.TotalSize()
		}
	}
	return 0, nil
}

// include adds a value to a sorted set.
func include[T cmp.Ordered](set *[]T, value T) {
	if at, found := slices.BinarySearch(*set, value); !found {
		*set = slices.Insert(*set, at, value)
	}
}

func tally(count *int, holds bool) {
	if holds {
		*count++
	}
}

// add takes in one file, whose segment may be nil.
func (c *Column) add(part *columnPart, segment *index.Segment) {
	leaf := part.leaf
	c.Files++
	c.float = c.float || leaf.Domain.Float()
	include(&c.PhysicalTypes, leaf.Physical.String())
	if part.version != 0 {
		include(&c.PageVersions, part.version)
	}
	if part.problem != nil && c.Problem == "" {
		c.Problem = part.problem.Error()
	}
	tally(&c.ValueIndex, segment != nil && segment.Section(index.SubjectOf(index.Values, leaf, "")) != nil)
	tally(&c.TrigramIndex, segment != nil && segment.Section(index.SubjectOf(index.Trigrams, leaf, "")) != nil)
	for i, rows := range part.footer.GroupRows {
		if rows == 0 {
			continue
		}
		chunk, s := &part.chunks[i], part.summaries[i]
		c.RowGroups++
		c.spread.Add(leaf, s)
		if chunk.Pages.Offset == 0 {
			c.uncounted++
			continue
		}
		c.Bytes, c.UncompressedBytes, c.nulls = c.Bytes+chunk.Stated.Stored, c.UncompressedBytes+chunk.Stated.Uncompressed, c.nulls+chunk.Nulls()
		include(&c.Codecs, chunk.Codec.String())
		for _, e := range chunk.Encodings() {
			include(&c.Encodings, e.String())
		}
		bounded := s.Has(parquet.HasMin | parquet.HasMax)
		tally(&c.uncounted, chunk.Nulls() < 0)
		tally(&c.empty, s.Has(parquet.OnlyNulls))
		tally(&c.Bounds, bounded)
		tally(&c.UntrustedBounds, !bounded && chunk.StatesBounds())
		tally(&c.NaNCounts, chunk.CountsNaNs())
		tally(&c.CompleteDictionary, chunk.Coding == parquet.WhollyCoded)
		tally(&c.PartialDictionary, chunk.Coding == parquet.PartlyCoded)
		tally(&c.UnverifiedDictionary, chunk.Coding == parquet.PerhapsCoded)
		tally(&c.BloomFilter, chunk.Bloom.Offset != 0)
		tally(&c.PageIndex, chunk.ColumnIndex.Length > 0 && chunk.OffsetIndex.Length > 0)
	}
}

// finish works out what depends on all row groups.
func (c *Column) finish() {
	if c.uncounted == 0 {
		c.Nulls = &c.nulls
	}
	spread := &c.spread
	if spread.Bounded() > 1 && !spread.Mixed {
		c.Separation = new(spread.Separation())
	}
	if spread.Bounded() > 0 && spread.Unbounded == 0 && !spread.Mixed {
		low, high := spread.Leaf.FormatBounds(spread.Whole())
		c.Min, c.Max = &low, &high
	}
}
