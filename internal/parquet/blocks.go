package parquet

import "sync/atomic"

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
