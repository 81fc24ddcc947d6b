package predicate

import (
	"math/bits"
	"sync"

	"github.com/winnow/winnow/internal/kernel"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/selection"
)

// TupleSet matches several columns at once against a list of tuples. Every value
// meets it as an integer: its key, or the number of its text.
type TupleSet struct {
	Fields  []*schema.Field
	negated bool
	columns []placed

	compileOnce sync.Once
	groups      []*tupleGroup
}

// columnMask has a bit for each column of a tuple.
type columnMask = uint64

// tupleGroup is the tuples that have the same flaws. Only NOT IN keeps flawed ones.
type tupleGroup struct {
	nulls, misfits columnMask
	width          int
	keys           []int64 // tuple by tuple

	whole *tupleTable // for rows with no null
	mu    sync.Mutex
	// partial has a table for each set of columns that rows with nulls left to compare.
	partial map[columnMask]*tupleTable
}

// tupleTable finds a group's tuples by some of their columns.
type tupleTable struct {
	*tupleGroup
	compared columnMask
	index    hashIndex
	sieve    []uint32
}

func (s *TupleSet) count() int { return len(s.columns[0].keys) }

func (s *TupleSet) every() columnMask { return 1<<len(s.columns) - 1 }

func (s *TupleSet) digest(d *digester) {
	d.flags('u', s.negated)
	d.number(len(s.Fields))
	for i, column := range s.columns {
		d.field(s.Fields[i])
		d.bytes(kernel.Bytes(column.keys))
		d.bytes(column.flaws)
		if column.table != nil {
			d.texts(column.table.texts)
		}
	}
}

func (s *TupleSet) compile() {
	width := len(s.columns)
	last := &tupleGroup{width: width, keys: make([]int64, 0, s.count()*width)}
	byFlaws := map[[2]columnMask]*tupleGroup{{}: last}
	s.groups = append(s.groups, last)
	for i := range s.count() {
		var flaws [3]columnMask
		for j := range s.columns {
			if column := &s.columns[j]; column.flaws != nil {
				flaws[column.flaws[i]] |= 1 << j
			}
		}
		if key := [2]columnMask{flaws[isNull], flaws[misfit]}; key != [2]columnMask{last.nulls, last.misfits} {
			if last = byFlaws[key]; last == nil {
				last = &tupleGroup{nulls: key[0], misfits: key[1], width: width}
				byFlaws[key], s.groups = last, append(s.groups, last)
			}
		}
		for j := range s.columns {
			last.keys = append(last.keys, s.columns[j].keys[i])
		}
	}
	for _, g := range s.groups {
		if g.misfits == 0 {
			g.whole = g.newTable(s.every() &^ g.nulls)
		}
	}
}

func (g *tupleGroup) count() int { return len(g.keys) / g.width }

func (g *tupleGroup) tuple(i int) []int64 { return g.keys[i*g.width:][:g.width] }

func mixIn(hash uint64, key int64) uint64 {
	high, low := bits.Mul64(hash^uint64(key)^0x243f6a8885a308d3, 0x9e3779b97f4a7c15)
	return high ^ low
}

func hashTuple(tuple []int64, compared columnMask) (hash uint64) {
	for ; compared != 0; compared &= compared - 1 {
		hash = mixIn(hash, tuple[bits.TrailingZeros64(compared)])
	}
	return hash
}

func agree(a, b []int64, compared columnMask) bool {
	for ; compared != 0; compared &= compared - 1 {
		if i := bits.TrailingZeros64(compared); a[i] != b[i] {
			return false
		}
	}
	return true
}

func (g *tupleGroup) newTable(compared columnMask) *tupleTable {
	t := &tupleTable{g, compared, newHashIndex(g.count()), newSieve(uint64(g.count()))}
	for i := range g.count() {
		hash := hashTuple(g.tuple(i), compared)
		*t.slot(hash, g.tuple(i)) = slotOf(hash, i)
		kernel.SieveAdd64(t.sieve, hash)
	}
	return t
}

func (t *tupleTable) slot(hash uint64, row []int64) *uint64 {
	return t.index.find(hash, func(i int) bool { return agree(t.tuple(i), row, t.compared) })
}

// agrees reports whether some tuple has a row's values in the compared columns.
func (g *tupleGroup) agrees(row []int64, compared columnMask) bool {
	const fewTuples, mostTables = 8, 32
	var t *tupleTable
	if g.count() > fewTuples {
		g.mu.Lock()
		if t = g.partial[compared]; t == nil && len(g.partial) < mostTables {
			if g.partial == nil {
				g.partial = map[columnMask]*tupleTable{}
			}
			t = g.newTable(compared)
			g.partial[compared] = t
		}
		g.mu.Unlock()
	}
	if t != nil {
		return *t.slot(hashTuple(row, compared), row) != 0
	}
	for i := range g.count() {
		if agree(g.tuple(i), row, compared) {
			return true
		}
	}
	return false
}

// tupleBlock is how many rows are matched at a time, so that their keys stay in the CPU's cache.
const tupleBlock = 1024

// rowBlock is some rows as keys, column by column. The key of a null means nothing.
type rowBlock struct {
	rows int
	keys []int64
	row  []int64
}

func (b *rowBlock) column(i int) []int64 { return b.keys[i*tupleBlock:][:b.rows] }

func (b *rowBlock) at(row int) []int64 {
	for i := range b.row {
		b.row[i] = b.keys[i*tupleBlock+row]
	}
	return b.row
}

func (s *TupleSet) match(k kernel.Set, dst selection.Bitmap, rows int, sides []Side) {
	s.compileOnce.Do(s.compile)
	block := rowBlock{keys: make([]int64, len(sides)*tupleBlock), row: make([]int64, len(sides))}
	taken := make([]int, len(sides))
	for at := 0; at < rows; at += tupleBlock {
		block.rows = min(tupleBlock, rows-at)
		found := dst[at/64:][:selection.Words(block.rows)]
		var room [tupleBlock / 64]uint64
		complete := selection.Bitmap(room[:len(found)])
		complete.Fill(block.rows, true)
		for i := range sides {
			var valid selection.Bitmap
			if sides[i].Valid != nil {
				valid = sides[i].Valid[at/64:][:len(found)]
				complete.And(valid)
			}
			taken[i] += s.readKeys(block.column(i), i, &sides[i], taken[i], valid)
		}
		for _, g := range s.groups {
			if g.whole != nil {
				g.whole.mark(k, found, &block)
			}
		}
		if found.And(complete); s.negated {
			complete.Invert(block.rows)
			for row := complete.Next(0); row >= 0; row = complete.Next(row + 1) {
				if s.mightEqual(block.at(row), nullsAt(sides, at+row)) {
					found.Set(row)
				}
			}
			found.Invert(block.rows)
		}
	}
}

// readKeys fills dst with one column's keys, and returns how many values that took.
func (s *TupleSet) readKeys(dst []int64, column int, side *Side, from int, valid selection.Bitmap) int {
	count := len(dst)
	if valid != nil {
		count = valid.Count()
	}
	if count == 0 {
		return 0
	}
	leaf, values := s.Fields[column].Leaf, side.Values.Slice(from, from+count)
	if table := s.columns[column].table; table != nil {
		table.numbers(dst[:count], leaf, &values)
	} else {
		keysOf(dst[:count], leaf, &values)
	}
	for row, left := len(dst)-1, count; left > 0 && left <= row; row-- {
		if valid.Has(row) {
			left--
			dst[row] = dst[left]
		}
	}
	return count
}

// mark sets the rows of a block that the table has.
func (t *tupleTable) mark(k kernel.Set, found selection.Bitmap, block *rowBlock) {
	var hashes [tupleBlock]uint64
	for rest := t.compared; rest != 0; rest &= rest - 1 {
		for row, key := range block.column(bits.TrailingZeros64(rest)) {
			hashes[row] = mixIn(hashes[row], key)
		}
	}
	var room [tupleBlock / 64]uint64
	likely := selection.Bitmap(room[:len(found)])
	k.Sieve64(likely, hashes[:block.rows], t.sieve)
	for row := likely.Next(0); row >= 0; row = likely.Next(row + 1) {
		if *t.slot(hashes[row], block.at(row)) != 0 {
			found.Set(row)
		}
	}
}

func nullsAt(sides []Side, row int) (nulls columnMask) {
	for i := range sides {
		if valid := sides[i].Valid; valid != nil && !valid.Has(row) {
			nulls |= 1 << i
		}
	}
	return nulls
}

// mightEqual reports whether some tuple agrees with a row wherever neither is null.
func (s *TupleSet) mightEqual(row []int64, nulls columnMask) bool {
	for _, g := range s.groups {
		if g.misfits&^nulls == 0 && g.agrees(row, s.every()&^(nulls|g.nulls)) {
			return true
		}
	}
	return false
}
