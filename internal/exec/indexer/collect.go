package indexer

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/expr/compute"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/assemble"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
)

// collector reads one section's keys from some consecutive files, and sorts them in runs that fit its memory.
type collector struct {
	*section
	runs   *runs
	sorter sorter
	nulls  []uint32
	// room is the memory for sorting, and used is what the sorter takes of it.
	room, used int
	rows       int64
	// start is the first unit of the file in hand.
	start int64
}

func (s *section) newCollector(first int, rows int64, memory int) *collector {
	c := &collector{section: s, runs: s.newRuns(first), rows: rows}
	c.runs.held.InMemory = min(memory/8, 4<<20)
	c.room = memory - 2*c.runs.held.InMemory
	return c
}

// add takes one of a row's values, or notes that the row is null.
func (c *collector) add(row int64, value []byte, null bool) {
	unit := uint32(c.start + row>>c.design.Grain)
	if !null {
		c.used = c.sorter.add(unit, value)
	} else if c.design.Kind == index.Values {
		c.nulls = append(c.nulls, unit)
	}
	if c.used+8*len(c.nulls) >= c.room {
		_ = c.drain() // the last call returns the first failure
	}
}

// drain ends a run with all that has been added.
func (c *collector) drain() error {
	if len(c.nulls) > 0 {
		c.runs.add(nil, c.nulls)
	}
	if c.sorter != nil {
		c.sorter.drain(c.runs)
	}
	c.nulls, c.used = c.nulls[:0], 0
	return c.runs.endRun()
}

func (c *collector) readFile(i int, data *source.File, p *part) error {
	c.start = c.starts[i]
	if c.sorter == nil {
		c.sorter = newSorter(p.leaf, p.Kind, c.rows, c.room)
	}
	c.noteColumn(data, p)
	var first int64
	step := gatherShare * float64(sizeOf(c.files[i:i+1])) / float64(len(c.sections)) / float64(max(1, data.Footer.Rows()))
	for number, rows := range data.Footer.GroupRows {
		if rows == 0 {
			continue
		}
		group := column.NewGroup(data, number)
		err := readGroup(group, p, func(batch *memory.Batch, vectors []*column.Vector, base int64, n int) error {
			c.tally.advance(step*float64(n), 0)
			if p.keying != nil {
				return cmp.Or(c.addResults(p, batch, vectors, first+base, n), c.runs.err)
			}
			c.addValues(vectors[0], first+base)
			return c.runs.err
		})
		if err = cmp.Or(err, group.Release(), c.runs.err); err != nil {
			return err
		}
		first += rows
	}
	return nil
}

// addValues takes a batch of a column, or of the elements of a list. first is the row at which it begins.
func (c *collector) addValues(v *column.Vector, first int64) {
	values, next := v.View(), 0
	if v.Leaf.MaxRep > 0 {
		levels := v.Levels()
		present, row := levels.Defs[len(levels.Defs)-1], first-1
		for i := range levels.Len {
			if !levels.Reps[0].Has(i) {
				row++
			}
			if present.Has(i) {
				c.add(row, values.At(next), false)
				next++
			}
		}
		return
	}
	valid := v.Validity()
	for i := range v.Rows {
		if valid == nil || valid.Has(i) {
			c.add(first+int64(i), values.At(next), false)
			next++
		} else {
			c.add(first+int64(i), nil, true)
		}
	}
}

// addResults takes what an expression makes of a batch of its columns.
func (c *collector) addResults(p *part, batch *memory.Batch, vectors []*column.Vector, first int64, rows int) (err error) {
	defer batch.HandOver()
	arrays := make([]arrow.ArrayData, len(p.keying.Fields))
	for i, f := range p.keying.Fields {
		own := len(f.Leaves(nil))
		if arrays[i], err = assemble.Array(c.Env.Kernels, batch, f, vectors[:own], rows); err != nil {
			return err
		}
		defer arrays[i].Release()
		vectors = vectors[own:]
	}
	err = p.keying.Evaluate(c.Env.Kernels, arrays, rows, func(r *compute.Result) {
		for i := range rows {
			if r.Valid == nil || r.Valid.Has(i) {
				c.add(first+int64(i), r.Values.At(i), false)
			} else {
				c.add(first+int64(i), nil, true)
			}
		}
	})
	if err != nil {
		return fmt.Errorf("%w; an expression that fails cannot be indexed, and TRY(…) makes a failure NULL", err)
	}
	return nil
}

// storedSize returns the bytes that some leaves take in a file.
func storedSize(footer *parquet.Footer, leaves []*parquet.Leaf) (size int64) {
	for group := range footer.GroupRows {
		for _, leaf := range leaves {
			size += footer.ChunkExtent(group, leaf.Index).Length
		}
	}
	return size
}
