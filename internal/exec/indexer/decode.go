package indexer

import (
	"errors"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/read/assemble"
	"github.com/winnow/winnow/internal/read/column"
)

// newVectors returns an empty vector for each of a part's leaves.
func newVectors(batch *memory.Batch, p *part, rows int) (vectors []*column.Vector) {
	if p.keying == nil {
		return []*column.Vector{column.NewVector(batch, p.leaf, rows)}
	}
	for _, f := range p.keying.Fields {
		leaves := f.Leaves(nil)
		own := make([]*column.Vector, len(leaves))
		assemble.NewVectors(own, batch, f, leaves, rows)
		vectors = append(vectors, own...)
	}
	return vectors
}

// readGroup decodes a part's columns in batches, which shrink if they do not fit.
func readGroup(group *column.Group, p *part, use func(batch *memory.Batch, vectors []*column.Vector, base int64, rows int) error) error {
	cursors := map[int]*column.Cursor{} // by vector
	closeAll := func() {
		for _, c := range cursors {
			c.Close()
		}
		clear(cursors)
	}
	defer closeAll()
	const usualBatch = 1 << 13
	all := make(selection.Bitmap, selection.Words(usualBatch))
	for at, size := int64(0), usualBatch; at < group.Rows; {
		n := int(min(int64(size), group.Rows-at))
		all.Fill(n, true)
		err := group.File.Budget.Retry(group.File.Ctx, func(bool) error {
			batch := group.File.Budget.Scratch()
			vectors := newVectors(batch, p, n)
			defer func() {
				for _, v := range vectors {
					v.Free()
				}
			}()
			err := fill(group, cursors, vectors, column.Rows{Base: at, Len: n, Bits: all[:selection.Words(n)]})
			if err == nil {
				err = use(batch, vectors, at, n)
			}
			if err != nil {
				closeAll()
			}
			return err
		})
		switch {
		case err == nil:
			at += int64(n)
		case n > 1 && (errors.Is(err, column.ErrTooBig) || errors.Is(err, fault.ErrMemory)):
			size = max(1, n/4)
		default:
			return err
		}
	}
	return nil
}

func fill(group *column.Group, cursors map[int]*column.Cursor, vectors []*column.Vector, rows column.Rows) error {
	for i, v := range vectors {
		if rows.Len > 1 {
			v.MaxBytes = 16 << 20
		}
		if cursors[i] == nil {
			chunk, err := group.Chunk(v.Leaf)
			if err != nil {
				return err
			}
			cursors[i] = chunk.NewCursor(column.Access{})
		}
		if err := cursors[i].Read(rows, v); err != nil {
			return err
		}
	}
	return nil
}
