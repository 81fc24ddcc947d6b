package kernel

import (
	"math"
	"math/bits"
)

// Indices writes the positions of the set bits to dst and returns how many
// there are. dst has room for them all; 64 spare entries make it quicker, and
// may be overwritten.
func (s Set) Indices(dst []uint32, bits []uint64) int {
	var n, words int
	if s.simd {
		n, words = indicesAVX2(dst, bits)
	}
	return n + indicesGo(dst[n:], bits[words:], uint32(words)*64)
}

// Gather32 sets dst[i] = src[index[i]] for each index. The caller has checked
// them: a bad one panics, or yields the last value of src.
func (s Set) Gather32(dst, src []uint32, index []uint32) {
	if n := len(index) &^ 7; s.simd && n > 0 {
		gather32AVX2(&dst[:n:len(dst)][0], &src[0], index[:n], lastIndex(len(src)))
		dst, index = dst[n:], index[n:]
	}
	gatherGo(dst, src, index)
}

// Gather64 is Gather32 for 64-bit values.
func (s Set) Gather64(dst, src []uint64, index []uint32) {
	if n := len(index) &^ 7; s.simd && n > 0 {
		gather64AVX2(&dst[:n:len(dst)][0], &src[0], index[:n], lastIndex(len(src)))
		dst, index = dst[n:], index[n:]
	}
	gatherGo(dst, src, index)
}

// lastIndex returns what the assembly clamps indexes to, for n > 0 values.
func lastIndex(n int) uint32 { return uint32(min(uint64(n-1), math.MaxUint32)) }

func indicesGo(dst []uint32, words []uint64, base uint32) (n int) {
	for _, word := range words {
		for ; word != 0; word &= word - 1 {
			dst[n] = base + uint32(bits.TrailingZeros64(word))
			n++
		}
		base += 64
	}
	return n
}

func gatherGo[T uint32 | uint64](dst, src []T, index []uint32) {
	dst = dst[:len(index)]
	for i, j := range index {
		dst[i] = src[j]
	}
}
