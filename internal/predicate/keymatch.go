package predicate

import (
	"math/bits"

	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/kernel"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/selection"
)

// keyMatcher is the quickest way to test values against a keySet: a pass of a
// comparison kernel for each of a few spans, a sieve and a hash table for a
// list, or else a binary search for each value.
type keyMatcher struct {
	invert bool // spans or members are the complement
	native bool // kernels run on the stored values, with no keys made
	spans  []span

	sieve   []uint32
	members hashSet
}

const fewSpans = 4

func (s *keySet) compile() {
	m, d := &s.matcher, s.leaf.Domain
	m.native = d == parquet.Int32 || d == parquet.Uint32 || d == parquet.Int64 || d == parquet.Uint64
	if len(s.cuts) <= 2*fewSpans {
		m.native = m.native || d == parquet.Float32 || d == parquet.Float64
		// The float kernels never match NaN.
		m.invert = s.holdsNaN() || s.below && !d.Float()
		for i := range len(s.cuts) + 1 {
			if s.holdsStretch(i) != m.invert {
				m.spans = append(m.spans, s.span(i))
			}
		}
		return
	}
	limit := uint64(4*len(s.cuts) + 1024)
	size := s.size(true, limit)
	if size > limit {
		m.invert = true
		if size = s.size(false, limit); size > limit {
			m.invert, m.native = false, false
			return
		}
	}
	m.sieve = newSieve(size)
	m.members = newHashSet(int(size))
	for i := range len(s.cuts) + 1 {
		if s.holdsStretch(i) == m.invert {
			continue
		}
		each := s.span(i)
		for j := range each.last - each.first + 1 {
			word := s.word(each.first + j)
			m.members.add(word)
			if m.native && s.leaf.Width == 4 {
				kernel.SieveAdd32(m.sieve, uint32(word))
			} else {
				kernel.SieveAdd64(m.sieve, word)
			}
		}
	}
}

// newSieve makes room for so many keys. A sparser sieve lets less through, for as long as it fits the CPU's cache.
func newSieve(keys uint64) []uint32 {
	size := min(128*keys, max(1<<18, 16*keys))
	return make([]uint32, 1<<bits.Len64(size/32))
}

// word returns what the kernels see of the integer with this key.
func (s *keySet) word(key int64) uint64 {
	switch {
	case s.leaf.Domain == parquet.Uint64 && s.matcher.native:
		return uint64(key) ^ 1<<63
	case s.leaf.Width == 4 && s.matcher.native:
		return uint64(uint32(key))
	}
	return uint64(key)
}

func (s *keySet) match(k kernel.Set, dst selection.Bitmap, v *encoding.Values) {
	s.compileOnce.Do(s.compile)
	if s.matcher.native {
		s.matchWords(k, dst, v.Data[:v.Len*v.Width], v.Width)
	} else {
		var scratch [512]int64
		for at := 0; at < v.Len; at += len(scratch) {
			part := v.Slice(at, min(at+len(scratch), v.Len))
			keys := keysOf(scratch[:part.Len], s.leaf, &part)
			s.matchWords(k, dst[at/64:][:selection.Words(part.Len)], kernel.Bytes(keys), 8)
		}
	}
	if s.matcher.invert {
		dst.Invert(v.Len)
	}
}

func (s *keySet) matchWords(k kernel.Set, dst selection.Bitmap, data []byte, width int) {
	m := &s.matcher
	switch {
	case m.spans != nil:
		s.matchSpan(k, dst, data, width, m.spans[0])
		for _, each := range m.spans[1:] {
			var more [matchBlock / 64]uint64
			s.matchSpan(k, more[:len(dst)], data, width, each)
			dst.Or(more[:])
		}
	case m.sieve != nil && width == 4:
		k.Sieve32(dst, kernel.As[uint32](data), m.sieve)
		confirm(dst, kernel.As[uint32](data), &m.members)
	case m.sieve != nil:
		k.Sieve64(dst, kernel.As[uint64](data), m.sieve)
		confirm(dst, kernel.As[uint64](data), &m.members)
	default:
		clear(dst)
		for i, key := range kernel.As[int64](data) {
			if s.has(key) {
				dst.Set(i)
			}
		}
	}
}

func (s *keySet) matchSpan(k kernel.Set, dst selection.Bitmap, data []byte, width int, each span) {
	switch d := s.leaf.Domain; {
	case d == parquet.Float32 && s.matcher.native:
		k.RangeFloat32(dst, kernel.As[float32](data), float32(d.FloatOf(each.first)), float32(d.FloatOf(each.last)))
	case d == parquet.Float64 && s.matcher.native:
		k.RangeFloat64(dst, kernel.As[float64](data), d.FloatOf(each.first), d.FloatOf(each.last))
	case width == 4:
		k.Range32(dst, kernel.As[uint32](data), uint32(each.first), uint32(each.last-each.first))
	default:
		k.Range64(dst, kernel.As[uint64](data), s.word(each.first), uint64(each.last-each.first))
	}
}

// keysOf fills dst, which has v's length, with its keys.
func keysOf(dst []int64, leaf *parquet.Leaf, v *encoding.Values) []int64 {
	switch leaf.Domain {
	case parquet.Int64:
		copy(dst, kernel.As[int64](v.Data))
	case parquet.Int32:
		for i, value := range kernel.As[int32](v.Data)[:len(dst)] {
			dst[i] = int64(value)
		}
	default:
		for i := range dst {
			dst[i] = leaf.Key(v.Data[i*v.Width : (i+1)*v.Width])
		}
	}
	return dst
}

// confirm clears the bits of the words that passed the sieve and are not members.
func confirm[T uint32 | uint64](passed selection.Bitmap, words []T, members *hashSet) {
	for i, w := range passed {
		for ; w != 0; w &= w - 1 {
			if !members.has(uint64(words[i<<6+bits.TrailingZeros64(w)])) {
				passed[i] &^= w & -w
			}
		}
	}
}

// hashSet is an open-addressed set, several times quicker to fill with a
// million keys than a map. An empty slot is 0.
type hashSet struct {
	slots   []uint64
	shift   int
	hasZero bool
}

func newHashSet(n int) hashSet {
	size := bits.Len(uint(n + n/2))
	return hashSet{slots: make([]uint64, 1<<size), shift: 64 - size}
}

// find returns the slot that holds word, or the empty one where it would go.
func (h *hashSet) find(word uint64) *uint64 {
	const golden = 0x9e3779b97f4a7c15
	mixed := word * golden
	for i := int((mixed ^ mixed>>32) * golden >> h.shift); ; i = (i + 1) & (len(h.slots) - 1) {
		if h.slots[i] == word || h.slots[i] == 0 {
			return &h.slots[i]
		}
	}
}

func (h *hashSet) add(word uint64) {
	*h.find(word) = word
	h.hasZero = h.hasZero || word == 0
}

func (h *hashSet) has(word uint64) bool {
	if word == 0 {
		return h.hasZero
	}
	return *h.find(word) == word
}
