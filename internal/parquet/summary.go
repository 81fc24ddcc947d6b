package parquet

import (
	"sync/atomic"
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

// groupBlock summarizes a column in BlockGroups consecutive row groups.
// A column's blocks lie together, since most queries look at each one's whole.
type groupBlock struct {
	groups atomic.Pointer[Summaries] // nil until the block is decoded
	asked  atomic.Int32
	whole  Summary
}

// Blocks returns the number of blocks of row groups.
func (f *Footer) Blocks() int { return (len(f.GroupRows) + BlockGroups - 1) / BlockGroups }

func (f *Footer) block(block int, leaf *Leaf) *groupBlock {
	slot := &f.summaries[leaf.Index]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(make([]groupBlock, f.Blocks())))
	}
	return &(*slot.Load())[block]
}

// BlockSummary holds for all row groups of a block, so that one proof can
// settle them. It is empty until the block has been decoded.
func (f *Footer) BlockSummary(block int, leaf *Leaf) Summary {
	if b := f.block(block, leaf); b.groups.Load() != nil {
		return b.whole
	}
	return Summary{}
}

// GroupSummary returns a column's statistics in one row group. Its whole block
// is decoded once a few have been asked for, which a filter's later conjuncts seldom do.
func (f *Footer) GroupSummary(group int, leaf *Leaf) Summary {
	const fewGroups = 4
	b := f.block(group/BlockGroups, leaf)
	if b.groups.Load() == nil {
		if int(b.asked.Add(1)) != min(fewGroups, len(f.GroupRows)) {
			return f.summarize(group, leaf)
		}
		f.decodeBlock(b, group/BlockGroups*BlockGroups, leaf)
	}
	return b.groups.Load().At(group % BlockGroups)
}

func (f *Footer) decodeBlock(b *groupBlock, first int, leaf *Leaf) {
	groups := makeSummaries(min(BlockGroups, len(f.GroupRows)-first), leaf)
	for i := range groups.Len() {
		s := f.summarize(first+i, leaf)
		if groups.set(i, &s); i == 0 {
			b.whole = s
		}
		w := &b.whole
		w.Facts &= s.Facts &^ Unconfirmed
		w.Min, w.Max = min(w.Min, s.Min), max(w.Max, s.Max)
		w.MinText, w.MaxText = min(w.MinText, s.MinText), max(w.MaxText, s.MaxText)
	}
	b.groups.Store(&groups)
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
