package index

import (
	"math/bits"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/encoding"
)

// A tree holds keys in order, each with its rows. Its root, in the manifest,
// lists branches. A branch lists leaves of rare keys, and common keys one by one.
//
//	entry:     lowest key | keys | rows | block of keys, or the branch | block of rows, or the row set
//	leaf keys: rows of each, less one | gaps less one, or lengths shared, lengths added and bytes added
//	leaf rows: each less the one before, modulo a power of two
//
// With all rows laid out by key, a row's place is its rank. So the rows of a
// range of keys are a range of ranks, and are counted without being read.
type tree struct {
	textual      bool
	root         []entry
	values, rows int64
}

// The format's bounds on a leaf.
const (
	mostLeafKeys = 1 << 12
	mostLeafRows = 1 << 16
	// mostLeafText bounds a leaf's keys, decoded, besides what its block holds.
	mostLeafText = 1 << 17
)

type entry struct {
	// low is at most the entry's keys, and above the keys of earlier entries. For numbers and common keys it is the first key.
	low                predicate.Key
	rank, values, rows int64
	keys, postings     ref
}

const entryWeight = 88

// common reports whether a branch's entry is one key with a row set.
func (e *entry) common() bool { return e.keys.Length == 0 }

func totals(entries []entry) (values, rows int64) {
	for i := range entries {
		values, rows = values+entries[i].values, rows+entries[i].rows
	}
	return values, rows
}

func (s *Section) decodeEntries(d *decoder, rank int64) []entry {
	const smallest = 7
	entries := make([]entry, d.number(int64(len(d.rest)/smallest)))
	for i := range entries {
		e := &entries[i]
		low := d.bytes()
		d.require(s.tree.textual || len(low) == 8)
		if s.tree.textual {
			e.low.Text = string(low)
		} else if !d.bad {
			e.low.Number = NumberKey(low)
		}
		e.rank, e.values, e.rows = rank, d.number(anyNumber-rank), d.number(anyNumber-rank)
		e.keys, e.postings = d.ref(s.Length), d.ref(s.Length)
		d.require(e.values > 0 && e.values <= e.rows)
		rank += e.rows
	}
	return entries
}

func (s *Segment) branch(in *Section, of *entry) ([]entry, error) {
	return loadBlock(s, in, of.keys, func(d *decoder) ([]entry, int, error) {
		size := len(d.rest)
		entries := in.decodeEntries(d, of.rank)
		values, rows := totals(entries)
		d.require(values == of.values && rows == of.rows)
		for i := range entries {
			e := &entries[i]
			d.require(e.common() && e.values == 1 || !e.common() && e.values <= mostLeafKeys && e.rows <= mostLeafRows)
		}
		return entries, size + entryWeight*len(entries), d.err("a branch")
	})
}

// branches loads the root's branches that have the given numbers.
func (s *Segment) branches(in *Section, numbers []int) ([][]entry, error) {
	loaded := make([][]entry, len(numbers))
	return loaded, s.each(len(numbers), func(i int) (err error) {
		loaded[i], err = s.branch(in, &in.tree.root[numbers[i]])
		return err
	})
}

// overlapping returns the part of entries that holds the ranks in [from, to).
func overlapping(entries []entry, from, to int64) (first, end int) {
	first = sort.Search(len(entries), func(i int) bool { return entries[i].rank+entries[i].rows > from })
	return first, sort.Search(len(entries), func(i int) bool { return entries[i].rank >= to })
}

// leaf is a decoded block of keys. Its memory serves for one after another.
type leaf struct {
	ends    []uint32 // for each key, the leaf's rows up to its last
	numbers []uint64
	texts   encoding.Values
	lengths []uint32
	added   []byte
}

func sized[T any](buf []T, n int) []T { return slices.Grow(buf[:0], n)[:n] }

func (l *leaf) decode(k kernel.Set, payload []byte, of *entry, textual bool) error {
	d, n := decoder{rest: payload}, int(of.values)
	l.ends = sized(l.ends, n)
	unpack(&d, l.ends, int64(bits.Len(mostLeafRows)), k.Unpack32)
	d.require(int64(k.PrefixSum32(l.ends, 1, 0)) == of.rows)
	if !textual {
		l.numbers = sized(l.numbers, n)
		l.numbers[0] = uint64(of.low.Number)
		unpack(&d, l.numbers[1:], 64, k.Unpack64)
		k.PrefixSum64(l.numbers[1:], 1, l.numbers[0])
		return d.err("a leaf")
	}
	l.lengths = sized(l.lengths, 2*n)
	unpack(&d, l.lengths[:n], 31, k.Unpack32)
	unpack(&d, l.lengths[n:], 31, k.Unpack32)
	l.inflate(&d, l.lengths[n:])
	data, offsets, last := l.texts.Data[:0], append(l.texts.Offsets[:0], 0), 0
	for i := 0; i < n && !d.bad; i++ {
		start, shared := len(data), int(l.lengths[i])
		d.require(shared <= start-last && start <= mostLeafText)
		if !d.bad {
			data = append(append(data, data[last:last+shared]...), d.take(int(l.lengths[n+i]))...)
			offsets, last = append(offsets, uint32(len(data))), start
		}
	}
	l.texts = encoding.Values{Data: data, Offsets: offsets, Len: n}
	return d.err("a leaf")
}

// The bytes that a leaf's keys add are a Zstandard frame if that is shorter than they are.
var (
	deflater = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(mostLeafText), zstd.WithLowerEncoderMem(true))
		return e
	})
	inflater = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*mostLeafText))
		return d
	})
)

// inflate leaves d with the bytes that the keys add.
func (l *leaf) inflate(d *decoder, added []uint32) {
	var size int64
	for _, n := range added {
		size += int64(n)
	}
	if d.bad || size <= int64(len(d.rest)) {
		return
	}
	if d.require(size <= mostLeafText); !d.bad {
		const slack = 64 // with which the decoder is quicker
		var err error
		l.added, err = inflater().DecodeAll(d.rest, slices.Grow(l.added[:0], int(size)+slack))
		d.rest = l.added
		d.require(err == nil)
	}
}

// rank returns the rank of key i's first row, within the leaf.
func (l *leaf) rank(i int) int64 {
	if i == 0 {
		return 0
	}
	return int64(l.ends[i-1])
}

// rowMask returns the mask for the power of two modulo which a section's units are stored.
func rowMask(rows int64) uint32 { return uint32(1<<bits.Len64(uint64(max(rows, 1)-1)) - 1) }

// decodeRows returns a leaf's rows from one place in it up to another, in buf.
func (s *Segment) decodeRows(in *Section, buf *[]uint32, payload []byte, of *entry, from, to int64) ([]uint32, error) {
	k, d := s.file.Kernels, decoder{rest: payload}
	*buf = sized(*buf, int(min(of.rows, (to+packedRun-1)/packedRun*packedRun)))
	unpack(&d, *buf, 32, k.Unpack32)
	k.PrefixSum32((*buf)[:to], 0, 0)
	rows, mask := (*buf)[from:to], rowMask(in.units())
	for i := range rows {
		rows[i] &= mask
	}
	d.require(len(rows) > 0 && int64(k.Max32(rows)) < in.units())
	return rows, d.err("a list of rows")
}
