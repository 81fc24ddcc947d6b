package predicate

import (
	"hash/maphash"
	"math"
	"math/bits"
	"unsafe"

	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/parquet"
)

// hashIndex finds things that are kept elsewhere, by open addressing. A slot has
// the high half of a hash and a position plus one, so few probes look further.
type hashIndex []uint64

func newHashIndex(n int) hashIndex { return make(hashIndex, 1<<bits.Len(uint(n+n/2+1))) }

// find returns the slot of the thing for which same holds, or the empty one where it would go.
func (x hashIndex) find(hash uint64, same func(position int) bool) *uint64 {
	for i := int(hash >> 32); ; i++ {
		slot := &x[i&(len(x)-1)]
		if *slot == 0 || (*slot^hash)>>32 == 0 && same(positionIn(*slot)) {
			return slot
		}
	}
}

func slotOf(hash uint64, position int) uint64 { return hash&^math.MaxUint32 | uint64(position+1) }

// positionIn gives -1 for an empty slot.
func positionIn(slot uint64) int { return int(uint32(slot)) - 1 }

var textSeed = maphash.MakeSeed()

func hashText(text string) uint64 { return maphash.String(textSeed, text) }

// textTable numbers distinct texts.
type textTable struct {
	texts []string
	index hashIndex
}

func (t *textTable) slot(hash uint64, text string) *uint64 {
	return t.index.find(hash, func(i int) bool { return t.texts[i] == text })
}

// add returns the number of a text, new or not.
func (t *textTable) add(text string) int64 {
	if 2*len(t.texts) >= len(t.index) {
		old := t.index
		t.index = newHashIndex(max(4, len(old)))
		for _, slot := range old {
			if slot != 0 {
				*t.index.find(slot, func(int) bool { return false }) = slot
			}
		}
	}
	hash := hashText(text)
	slot := t.slot(hash, text)
	if *slot == 0 {
		*slot, t.texts = slotOf(hash, len(t.texts)), append(t.texts, text)
	}
	return int64(positionIn(*slot))
}

// numbers fills dst with the number of each value, or -1.
func (t *textTable) numbers(dst []int64, leaf *parquet.Leaf, v *encoding.Values) {
	var wide [parquet.WideKeySize]byte
	for i := range dst {
		if dst[i] = -1; t.index != nil {
			text := textKey(&wide, leaf, v.At(i))
			dst[i] = int64(positionIn(*t.slot(hashText(text), text)))
		}
	}
}

// textKey returns the key of a value, as a view of it or of wide.
func textKey(wide *[parquet.WideKeySize]byte, leaf *parquet.Leaf, value []byte) string {
	if leaf.Domain != parquet.Bytes {
		value = leaf.AppendWideKey(wide[:0], value)
	}
	return unsafe.String(unsafe.SliceData(value), len(value))
}
