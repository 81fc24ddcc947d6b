package index

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/selection"
)

// The writer's choices, which readers do not depend on.
const (
	// A leaf ends when it reaches any of these sizes, and a branch when it has enough entries.
	leafKeys, leafRows, leafText = 1 << 10, 1 << 12, 1 << 15
	branchEntries                = 256
	// A column of numbers gets binCount bins if it has binnedValues.
	binCount, binnedValues = 32, 256
)

// commonRows returns from how many rows a key gets a row set: enough to pay for its containers.
func commonRows(kind Kind, units int64) int {
	if kind == Trigrams { // size comes first, and a set has gaps where a leaf has whole rows
		return int(min(32+8*units/ChunkRows, 1<<14))
	}
	return int(min(max(units/1024, 256), 1<<14))
}

// TreeWriter writes a section of Values or Trigrams: first its nulls, then each key in order
// followed by its rows in order, and last any slices.
type TreeWriter struct {
	w       *Draft
	units   int64
	textual bool
	set     setWriter
	nulls   ref

	branches []node
	// key is the one being written, and previous the one before. Nulls come while values is 0.
	key, previous []byte
	rows          []uint32 // of the key, until it proves common
	count, next   int64    // of the key's rows so far, and the least that may follow
	common        bool
	commonRows    int
	rank, values  int64

	// The leaf being gathered.
	low, text                     []byte
	counts, deltas, shared, added []uint32
	gaps                          []uint64
	lastRow                       uint32
	textSize                      int
	buf                           []byte

	nullRows int64
	binRanks []int64
	binKeys  []int64
	spacing  spacing
}

// node is a list of entries being gathered.
type node struct {
	entries             encoder
	low                 []byte
	count, values, rows int64
}

func (n *node) add(low []byte, values, rows int64, keys, postings ref) {
	if n.count == 0 {
		n.low = slices.Clone(low)
	}
	n.count, n.values, n.rows = n.count+1, n.values+values, n.rows+rows
	n.entries.bytes(low)
	n.entries.number(values)
	n.entries.number(rows)
	n.entries.ref(keys)
	n.entries.ref(postings)
}

func (n *node) encode() (e encoder) {
	e.number(n.count)
	return append(e, n.entries...)
}

// NewTree starts on a draft that is to point at so many units.
func (d *Draft) NewTree(units int64) *TreeWriter {
	in := &d.section
	t := &TreeWriter{w: d, units: units, textual: in.Textual(), set: setWriter{w: d, mostGaps: ChunkRows / 16}, common: true}
	if t.commonRows = commonRows(in.Kind, units); in.Kind == Trigrams {
		t.set.mostGaps = mostGaps
	}
	return t
}

// AddKey starts a key, which is already cut. A number is as AppendNumberKey gives it. Rows that come before any key are nulls.
func (t *TreeWriter) AddKey(key []byte) {
	t.endKey()
	if in := &t.w.section; !t.textual && in.Kind == Values && !in.overlapping() && t.rank*binCount >= int64(len(t.binRanks)+1)*(t.units-t.nullRows) {
		t.binRanks, t.binKeys = append(t.binRanks, t.rank), append(t.binKeys, NumberKey(key))
	}
	t.key, t.previous = append(t.previous[:0], key...), t.key
	t.values++
}

// AddRows gives the key some rows, which ascend. One that it has already is passed over.
func (t *TreeWriter) AddRows(rows []uint32) {
	for _, row := range rows {
		if int64(row) < t.next {
			continue
		}
		t.count, t.next = t.count+1, int64(row)+1
		if t.common {
			t.set.addRun(int64(row), int64(row)+1)
		} else if t.rows = append(t.rows, row); len(t.rows) == t.commonRows {
			t.flushLeaf()
			for _, row := range t.rows {
				t.set.addRun(int64(row), int64(row)+1)
			}
			t.common = true
		}
	}
}

func (t *TreeWriter) endKey() {
	switch {
	case t.values == 0:
		t.nulls, t.nullRows, t.count = t.set.finish(), t.count, 0
	case t.common:
		t.addEntry(t.key, 1, t.count, ref{}, t.set.finish())
	default:
		if len(t.counts) >= leafKeys || len(t.deltas) >= leafRows || t.textSize >= leafText {
			t.flushLeaf()
		}
		t.addRareKey(t.key)
		t.counts = append(t.counts, uint32(t.count-1))
		mask := rowMask(t.units)
		for _, row := range t.rows {
			t.deltas, t.lastRow = append(t.deltas, (row-t.lastRow)&mask), row
		}
	}
	t.rank, t.count, t.next, t.rows, t.common = t.rank+t.count, 0, 0, t.rows[:0], false
}

func (t *TreeWriter) addRareKey(key []byte) {
	first := len(t.counts) == 0
	if !t.textual {
		if first {
			t.low = append(t.low[:0], key...)
		} else {
			gap := uint64(NumberKey(key) - NumberKey(t.previous) - 1)
			t.gaps = append(t.gaps, gap)
			t.spacing.add(bits.Len64(gap))
		}
		return
	}
	shared := sharedPrefix(key, t.previous)
	t.spacing.add(shared + 1)
	if first { // just enough of the key to tell it from the one before
		t.low, shared = append(t.low[:0], key[:min(len(key), shared+1)]...), 0
	}
	t.shared, t.added = append(t.shared, uint32(shared)), append(t.added, uint32(len(key)-shared))
	t.text, t.textSize = append(t.text, key[shared:]...), t.textSize+len(key)
}

// appendText appends the bytes that the leaf's keys add, compressed if that saves enough.
func (t *TreeWriter) appendText(dst []byte) []byte {
	const shortest = 256
	start := len(dst)
	if len(t.text) >= shortest && len(t.text) <= mostLeafText {
		dst = deflater().EncodeAll(t.text, dst)
	}
	if size := len(dst) - start; size == 0 || size > len(t.text)*7/8 {
		dst = append(dst[:start], t.text...)
	}
	t.spacing.text, t.spacing.stored = t.spacing.text+int64(len(t.text)), t.spacing.stored+int64(len(dst)-start)
	return dst
}

func (t *TreeWriter) flushLeaf() {
	if len(t.counts) == 0 {
		return
	}
	t.buf = appendPacked(t.buf[:0], t.counts)
	t.buf = t.appendText(appendPacked(appendPacked(appendPacked(t.buf, t.gaps), t.shared), t.added))
	keys := t.w.block(t.buf)
	t.buf = appendPacked(t.buf[:0], t.deltas)
	t.addEntry(t.low, int64(len(t.counts)), int64(len(t.deltas)), keys, t.w.block(t.buf))
	t.counts, t.deltas, t.gaps, t.shared, t.added, t.text = t.counts[:0], t.deltas[:0], t.gaps[:0], t.shared[:0], t.added[:0], t.text[:0]
	t.lastRow, t.textSize = 0, 0
}

func (t *TreeWriter) addEntry(low []byte, values, rows int64, keys, postings ref) {
	const largestBranch = 64 << 10
	if n := len(t.branches); n == 0 || t.branches[n-1].count == branchEntries || len(t.branches[n-1].entries) >= largestBranch {
		t.branches = append(t.branches, node{})
	}
	t.branches[len(t.branches)-1].add(low, values, rows, keys, postings)
}

// Count returns, after EndKeys, the number of keys, and of the units that they have.
func (t *TreeWriter) Count() (keys, units int64) { return t.values, t.rank }

// EndKeys returns the key at which each bin but the first would begin, and about how large the section is without
// its slices and with them. To have slices, give AddBins every chunk's rows before End.
func (t *TreeWriter) EndKeys() (binKeys []int64, size, sliced int64) {
	t.endKey()
	t.flushLeaf()
	if t.values < binnedValues {
		t.binRanks, t.binKeys = nil, nil
	}
	size = t.w.Size() + lists.Sum(t.branches, func(b node) int64 { return int64(len(b.entries)) })
	return t.binKeys, size, size + t.units*int64(bits.Len(uint(len(t.binRanks))))/8
}

// AddBins writes a chunk's slices, given the bin of each of its rows, with 0 for a null.
func (t *TreeWriter) AddBins(chunk int, bins *[ChunkRows]uint8) {
	count := bits.Len(uint(len(t.binRanks)))
	for j := range count {
		var slice [chunkWords]uint64
		for i := range ChunkRows / 8 {
			// The product gathers one bit of each of eight bytes in its top byte.
			eight := binary.LittleEndian.Uint64(bins[8*i:]) >> j & 0x0101010101010101
			slice[i/8] |= eight * 0x0102040810204080 >> 56 << (i % 8 * 8)
		}
		t.set.addChunk(count*chunk+j, selection.Bitmap(slice[:]))
	}
}

// End finishes the section, after EndKeys. The branches come last, so that one request fetches them all.
func (t *TreeWriter) End() error {
	sliced := t.set.finish()
	var root node
	for _, b := range t.branches {
		root.add(b.low, b.values, b.rows, t.w.block(b.encode()), ref{})
	}
	details := root.encode()
	if t.w.section.Kind == Values {
		if sliced.Length == 0 {
			t.binRanks = nil
		}
		details.ref(t.nulls)
		details.number(int64(len(t.binRanks)))
		last := int64(0)
		for _, rank := range t.binRanks {
			details.number(rank - last)
			last = rank
		}
		details.ref(sliced)
	}
	t.w.section.details = details
	return t.w.err
}
