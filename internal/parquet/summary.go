package parquet

import (
	"sync"
	"unsafe"

	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/thrift"
)

// Facts are what is proven about some rows of a column. None is the default.
type Facts uint8

// The facts. Bounds cover the values other than NaN, and may be no row's value.
const (
	HasMin Facts = 1 << iota
	HasMax
	NoNulls
	OnlyNulls
	NoNaN
	OnlyNaN // nulls aside
	// Unconfirmed bounds hold only if the column index shows no page left out
	// of them. Summary withholds them until Confirmed is called.
	Unconfirmed
)

// Summary is what metadata proves about some rows of a column. The bounds are
// keys of the leaf's Domain: numbers, or else text.
type Summary struct {
	Facts            Facts
	Min, Max         int64
	MinText, MaxText string
}

// Has reports whether all the given facts are proven.
func (s *Summary) Has(f Facts) bool { return s.Facts&f == f }

// Confirmed returns the summary with its Unconfirmed bounds put in force.
func (s Summary) Confirmed() Summary {
	if s.Has(Unconfirmed) {
		s.Facts = s.Facts&^Unconfirmed | HasMin | HasMax
	}
	return s
}

// Summaries holds a Summary for each of some row groups or pages, column-wise.
type Summaries struct {
	facts            []Facts
	min, max         []int64
	minText, maxText []string
}

func makeSummaries(n int, leaf *Leaf) Summaries {
	s := Summaries{facts: make([]Facts, n)}
	if leaf.Domain.Textual() {
		both := make([]string, 2*n)
		s.minText, s.maxText = both[:n], both[n:]
	} else {
		both := make([]int64, 2*n)
		s.min, s.max = both[:n], both[n:]
	}
	return s
}

// Len returns the number of summaries.
func (s *Summaries) Len() int { return len(s.facts) }

// At returns the i-th summary.
func (s *Summaries) At(i int) Summary {
	if s.min != nil {
		return Summary{Facts: s.facts[i], Min: s.min[i], Max: s.max[i]}
	}
	return Summary{Facts: s.facts[i], MinText: s.minText[i], MaxText: s.maxText[i]}
}

func (s *Summaries) set(i int, v *Summary) {
	s.facts[i] = v.Facts
	if s.min != nil {
		s.min[i], s.max[i] = v.Min, v.Max
	} else {
		s.minText[i], s.maxText[i] = v.MinText, v.MaxText
	}
}

// BlockGroups is how many row groups have their statistics decoded together.
const BlockGroups = 64

// GroupBlock summarizes a column in BlockGroups consecutive row groups.
// A column's blocks lie together, since most queries look at each one's Whole.
type GroupBlock struct {
	decode sync.Once
	// Whole holds for all of them, so that one proof can settle the block.
	Whole  Summary
	Groups *Summaries
}

// Blocks returns the number of blocks of row groups.
func (f *Footer) Blocks() int { return (len(f.GroupRows) + BlockGroups - 1) / BlockGroups }

// Block returns a column's statistics for one block, decoding them on first use.
func (f *Footer) Block(block int, leaf *Leaf) *GroupBlock {
	slot := &f.summaries[leaf.Index]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(make([]GroupBlock, f.Blocks())))
	}
	b := &(*slot.Load())[block]
	b.decode.Do(func() { f.decodeBlock(b, block*BlockGroups, leaf) })
	return b
}

func (f *Footer) decodeBlock(b *GroupBlock, first int, leaf *Leaf) {
	b.Groups = new(makeSummaries(min(BlockGroups, len(f.GroupRows)-first), leaf))
	for i := range b.Groups.Len() {
		s := f.summarize(first+i, leaf)
		b.Groups.set(i, &s)
		if i == 0 {
			b.Whole = s
		}
		w := &b.Whole
		w.Facts &= s.Facts &^ Unconfirmed
		w.Min, w.Max = min(w.Min, s.Min), max(w.Max, s.Max)
		w.MinText, w.MaxText = min(w.MinText, s.MinText), max(w.MaxText, s.MaxText)
	}
}

const unknown = -1

// statistics is the Thrift struct of that name. An absent bound is nil.
type statistics struct {
	min, max, legacyMin, legacyMax []byte
	nulls, nans                    int64
}

func (s *statistics) decode(r *thrift.Reader) {
	for field := (thrift.Field{}); r.Next(&field); {
		switch field.Tag {
		case thrift.Binary | 1:
			s.legacyMax = r.Binary()
		case thrift.Binary | 2:
			s.legacyMin = r.Binary()
		case thrift.Int | 3:
			s.nulls = r.Int()
		case thrift.Binary | 5:
			s.max = r.Binary()
		case thrift.Binary | 6:
			s.min = r.Binary()
		case thrift.Int | 9:
			s.nans = r.Int()
		default:
			r.Skip(field)
		}
	}
}

func (f *Footer) summarize(group int, leaf *Leaf) Summary {
	var c Chunk
	if f.decodeChunk(&c, group, leaf) != nil || c.encrypted || c.physical != leaf.Physical {
		return Summary{}
	}
	stats, values := &c.statistics, c.Values
	if leaf.MaxRep == 0 && values != f.GroupRows[group] {
		return Summary{}
	}
	trusted := leaf.trustsBounds(f.Writer)
	if stats.min == nil && stats.max == nil {
		stats.min, stats.max = stats.legacyMin, stats.legacyMax
		trusted = trusted && leaf.signedOrder()
	}
	if f.Writer.badDictionaryBounds && c.Coding != NotCoded {
		trusted = false
	}
	s := stats.summary(leaf, f.Writer, values, trusted)
	if f.Writer.DropsNaNPages && leaf.Domain.Float() {
		if s.Has(HasMin | HasMax) {
			s.Facts |= Unconfirmed
		}
		s.Facts &^= HasMin | HasMax
	}
	return s
}

// summary applies the rules that row groups and pages share.
func (st *statistics) summary(leaf *Leaf, w Writer, values int64, trustBounds bool) Summary {
	var s Summary
	hasBound := st.min != nil || st.max != nil
	countHolds := st.nulls >= 0 && st.nulls <= values && (st.nulls == 0 || !w.highNullCounts)
	switch {
	case leaf.MaxDef == 0:
		s.Facts |= NoNulls
	case !countHolds || leaf.MaxRep > 0: // writers disagree on whether empty lists count
	case st.nulls == 0 && !w.lowNullCounts:
		s.Facts |= NoNulls
	case st.nulls == values && !hasBound && st.nans <= 0:
		s.Facts |= OnlyNulls
	}

	for _, bound := range [][]byte{st.min, st.max} {
		if bound != nil && !leaf.validBound(bound) {
			return s
		}
	}
	if leaf.Domain.Float() {
		minNaN := st.min != nil && leaf.Key(st.min) == leaf.Domain.NaN()
		maxNaN := st.max != nil && leaf.Key(st.max) == leaf.Domain.NaN()
		if countHolds && leaf.MaxRep == 0 && st.nans > 0 && st.nans == values-st.nulls && (!hasBound || minNaN && maxNaN) {
			s.Facts |= OnlyNaN
		}
		if minNaN || maxNaN {
			return s
		}
		if st.nans == 0 {
			s.Facts |= NoNaN
		}
	}
	if trustBounds {
		s.setBounds(leaf, st.min, st.max)
	}
	return s
}

func (s *Summary) setBounds(leaf *Leaf, low, high []byte) {
	key := func(bound []byte) (int64, string) {
		switch {
		case leaf.Domain == Bytes: // the metadata is never written to
			return 0, unsafe.String(unsafe.SliceData(bound), len(bound))
		case leaf.Domain.Textual():
			return 0, string(leaf.AppendWideKey(nil, bound))
		}
		return leaf.Key(bound), ""
	}
	if low != nil {
		s.Facts |= HasMin
		s.Min, s.MinText = key(low)
	}
	if high != nil {
		s.Facts |= HasMax
		s.Max, s.MaxText = key(high)
	}
	if s.Has(HasMin|HasMax) && (s.Min > s.Max || s.MinText > s.MaxText) {
		s.Facts &^= HasMin | HasMax
	}
}

// signedOrder reports whether the signed comparison of old writers is the
// leaf's true order.
func (l *Leaf) signedOrder() bool {
	switch l.Domain {
	case Boolean, Int8, Int16, Int32, Int64, Float32, Float64:
		return true
	}
	return false
}

// trustsBounds reports whether min_value, max_value and the column index use
// the order of the leaf's Domain.
func (l *Leaf) trustsBounds(w Writer) bool {
	inBytes := l.Physical == encoding.ByteArray || l.Physical == encoding.FixedLenByteArray
	switch {
	case l.Type.Kind == Opaque, inBytes && w.badBinaryBounds:
		return false
	case l.Type.Kind == Decimal && inBytes && (l.Physical == encoding.ByteArray || w.badDecimalBounds):
		return false
	case l.Domain == Int96:
		return l.order == int96Order
	case l.order == noOrder || w.signedOrder && l.order == typeOrder:
		return l.signedOrder()
	}
	return l.order == typeOrder || l.order == totalOrder && l.Domain.Float()
}
