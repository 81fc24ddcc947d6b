package indexer

import (
	"cmp"
	"errors"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
)

// placePages finds where a file's pages lie, by row group. A chunk that cannot be read is left out, for a scan of it to say why.
func placePages(data *source.File) ([][]index.Placed, error) {
	all := make([][]index.Placed, len(data.Footer.GroupRows))
	for i := range all {
		group := column.NewGroup(data, i)
		var err error
		all[i], err = placeGroup(group)
		if err = cmp.Or(err, group.Release(), data.Ctx.Err()); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func placeGroup(group *column.Group) (all []index.Placed, err error) {
	// The places of tiny chunks save only a request, so they must take little beside the keys.
	const rowsForColumn = 32
	leaves := group.File.Leaves
	var chunks []*column.Chunk
	var indexes []parquet.Extent
	for _, leaf := range leaves {
		c, err := group.Chunk(leaf)
		if err == nil && group.Rows > 0 && (c.Pages.Length > index.PlacedChunk || group.Rows >= rowsForColumn*int64(len(leaves))) {
			chunks, indexes = append(chunks, c), c.WantIndexes(indexes, false)
		}
	}
	if group.File.Remote() {
		if err := group.Fetched.FetchIndexes(group, indexes); err != nil {
			return nil, err
		}
	}
	for _, c := range chunks {
		placed := index.Placed{Leaf: c.Leaf.Index, Chunk: c.Pages}
		if c.Pages.Length > index.PlacedChunk {
			if placed.Placement, err = c.Placement(); errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrLimit) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		placed.Coded = len(placed.Pages)
		if c.Coding == parquet.PartlyCoded {
			placed.Coded = min(placed.Coded, int(max(0, c.CodedPages)))
		}
		all = append(all, placed)
	}
	return all, nil
}
