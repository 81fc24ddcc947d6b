package indexer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
)

// sorter gathers the keys of some consecutive rows, and turns them into a run.
type sorter interface {
	// add takes a row's value, and returns about how much memory is then in use.
	add(row uint32, value []byte) int
	// drain writes the keys in order, and forgets them.
	drain(to *runs)
}

func newSorter(leaf *parquet.Leaf, kind index.Kind, rows int64, memory int) sorter {
	switch {
	case kind == index.Trigrams:
		return new(trigramSorter)
	case leaf.Domain.Textual():
		return &textSorter{leaf: leaf, text: []byte{}} // an empty key is not nil, which stands for null
	}
	n := min(rows, int64(memory/numberSize+1))
	return &numberSorter{leaf: leaf, pairs: pairs{keys: make([]uint64, 0, n), rows: make([]uint32, 0, n)}}
}

// pairs are keys with a row each.
type pairs struct {
	keys []uint64
	rows []uint32
}

// sort orders the pairs by key, and keeps the order of equal ones. spare is as long, and is spoiled.
// It is a radix sort that passes over only the bits in which keys differ.
func (p pairs) sort(spare pairs) {
	const digit, mask = 11, 1<<11 - 1
	var differing uint64
	for _, key := range p.keys {
		differing |= key ^ p.keys[0]
	}
	from, to := p, spare
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= mask << shift
		var next [1 << digit]uint32
		for _, key := range from.keys {
			next[key>>shift&mask]++
		}
		var sum uint32
		for i, n := range next {
			next[i], sum = sum, sum+n
		}
		for i, key := range from.keys {
			at := &next[key>>shift&mask]
			to.keys[*at], to.rows[*at] = key, from.rows[i]
			*at++
		}
		from, to = to, from
	}
	copy(p.keys, from.keys)
	copy(p.rows, from.rows)
}

func (p pairs) slice(from, to int) pairs { return pairs{p.keys[from:to], p.rows[from:to]} }

// sized returns n pairs, in p's memory if that is enough.
func (p pairs) sized(n int) pairs {
	if n > cap(p.keys) {
		return pairs{make([]uint64, n), make([]uint32, n)}
	}
	return p.slice(0, n)
}

// equalRun returns where the keys that equal the one at from end.
func (p pairs) equalRun(from int) int {
	to := from + 1
	for to < len(p.keys) && p.keys[to] == p.keys[from] {
		to++
	}
	return to
}

const numberSize = 2 * (8 + 4)

type numberSorter struct {
	leaf *parquet.Leaf
	pairs
	spare pairs
}

func (s *numberSorter) add(row uint32, value []byte) int {
	s.keys, s.rows = append(s.keys, uint64(s.leaf.Key(value))^1<<63), append(s.rows, row)
	return numberSize * len(s.keys)
}

func (s *numberSorter) drain(to *runs) {
	s.spare = s.spare.sized(len(s.keys))
	s.sort(s.spare)
	var key [8]byte
	for from, end := 0, 0; from < len(s.keys); from = end {
		end = s.equalRun(from)
		to.add(index.AppendNumberKey(key[:0], int64(s.keys[from]^1<<63)), s.rows[from:end])
	}
	s.pairs = s.slice(0, 0)
}

type textSorter struct {
	leaf *parquet.Leaf
	text []byte
	ends []int
	rows []uint32
	// order has, in place of rows, positions in the lists above.
	order, spare pairs
}

func (s *textSorter) add(row uint32, value []byte) int {
	if s.leaf.Domain == parquet.Bytes {
		s.text = append(s.text, value...)
	} else {
		s.text = s.leaf.AppendWideKey(s.text, value)
	}
	s.ends, s.rows = append(s.ends, len(s.text)), append(s.rows, row)
	return (len(s.text)+12*len(s.rows))*3/2 + numberSize*len(s.rows) // with room for growth
}

func (s *textSorter) key(i uint32) []byte {
	if i == 0 {
		return s.text[:s.ends[0]]
	}
	return s.text[s.ends[i-1]:s.ends[i]]
}

// sortFrom orders keys that agree in their first depth bytes, seven bytes at a time.
func (s *textSorter) sortFrom(p pairs, depth int) {
	const few, deepest, step = 256, 512, 7
	if len(p.rows) <= few || depth > deepest {
		slices.SortFunc(p.rows, func(a, b uint32) int {
			return cmp.Or(bytes.Compare(s.key(a)[depth:], s.key(b)[depth:]), cmp.Compare(a, b))
		})
		return
	}
	// The last byte says how many are there, so that a shorter key comes first.
	for i, at := range p.rows {
		rest := s.key(at)[depth:]
		p.keys[i] = prefixOf(rest)&^0xff | uint64(min(len(rest), step+1))
	}
	p.sort(s.spare.slice(0, len(p.rows)))
	for from, end := 0, 0; from < len(p.keys); from = end {
		if end = p.equalRun(from); end-from > 1 && p.keys[from]&0xff > step {
			s.sortFrom(p.slice(from, end), depth+step)
		}
	}
}

func (s *textSorter) drain(to *runs) {
	s.order, s.spare = s.order.sized(len(s.rows)), s.spare.sized(len(s.rows))
	order := s.order.rows
	for i := range order {
		order[i] = uint32(i)
	}
	s.sortFrom(s.order, 0)
	for from, end := 0, 0; from < len(order); from = end {
		key := s.key(order[from])
		for ; end < len(order) && bytes.Equal(s.key(order[end]), key); end++ {
			order[end] = s.rows[order[end]]
		}
		to.add(key, order[from:end])
	}
	s.text, s.ends, s.rows = s.text[:0], s.ends[:0], s.rows[:0]
}

// trigramSorter keeps each trigram's rows as a run has them, since a row has dozens.
type trigramSorter struct {
	// places leads from a trigram's first two bytes, and then its last, to one more than its place in lists.
	places [1 << 16]*[256]uint32
	lists  []trigramRows
	memory int
}

type trigramRows struct {
	last, count uint32
	encoded     []byte
}

func (s *trigramSorter) add(row uint32, value []byte) int {
	s.addText(row, value)
	s.addText(row, index.FoldedForm(value))
	return s.memory
}

func (s *trigramSorter) addText(row uint32, text []byte) {
	if len(text) < 3 {
		return
	}
	trigram := index.Fold(text[0])<<8 | index.Fold(text[1])
	for _, b := range text[2:] {
		trigram = trigram<<8 | index.Fold(b)
		page := s.places[uint16(trigram>>8)]
		if page == nil {
			page, s.memory = new([256]uint32), s.memory+1024
			s.places[uint16(trigram>>8)] = page
		}
		place := &page[uint8(trigram)]
		if *place == 0 {
			s.lists, s.memory = append(s.lists, trigramRows{}), s.memory+80
			*place = uint32(len(s.lists))
		}
		if l := &s.lists[*place-1]; l.last != row || l.count == 0 {
			held := cap(l.encoded)
			l.encoded, l.last, l.count = binary.AppendUvarint(l.encoded, uint64(row-l.last)), row, l.count+1
			s.memory += cap(l.encoded) - held
		}
	}
}

func (s *trigramSorter) drain(to *runs) {
	var key [8]byte
	for high, page := range &s.places {
		for low := 0; page != nil && low < len(page); low++ {
			if page[low] != 0 {
				l := &s.lists[page[low]-1]
				to.addKey(index.AppendNumberKey(key[:0], int64(high<<8|low)), int(l.count), 0, l.last)
				to.buf = append(to.buf, l.encoded...)
			}
		}
	}
	*s = trigramSorter{}
}
