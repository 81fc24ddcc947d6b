package kernel

import (
	"bytes"
	"encoding/binary"
)

// Byte arrays are held as data and offsets, where value j is
//
//	data[offsets[j] : offsets[j+1]-gap]
//
// The gap is 4 in a PLAIN page, where the next length lies between two values,
// and 0 where values are packed.

// GatherOffsets sets ends[i] to start plus the total length of the values
// index[0..i], and returns the last such sum, which unlike ends cannot wrap.
// A nil index stands for every value in order.
func (s Set) GatherOffsets(ends []int32, start int64, offsets []uint32, gap uint32, index []uint32) int64 {
	if index == nil {
		if n := (len(offsets) - 1) &^ 7; s.simd && n > 0 {
			allOffsetsAVX2(ends[:n:len(ends)], &offsets[1], uint32(start)-offsets[0]-gap, gap)
			start += int64(offsets[n]-offsets[0]) - int64(n)*int64(gap)
			ends, offsets = ends[n:], offsets[n:]
		}
		return allOffsetsGo(ends, start, offsets, gap)
	}
	if n := len(index) &^ 7; s.simd && n > 0 && len(offsets) > 1 {
		start = gatherOffsetsAVX2(&ends[:n:len(ends)][0], start, &offsets[0], index[:n], lastIndex(len(offsets)-1), gap)
		ends, index = ends[n:], index[n:]
	}
	return gatherOffsetsGo(ends, start, offsets, gap, index)
}

// GatherBytes copies the values that index names back to back into dst, which
// has room for them all; 32 spare bytes make it quicker, and any spare byte may
// be overwritten. A nil index stands for every value in order.
func (s Set) GatherBytes(dst, data []byte, offsets []uint32, gap uint32, index []uint32) {
	if index == nil {
		if gap == 0 && len(offsets) > 1 {
			packed := data[offsets[0]:offsets[len(offsets)-1]]
			copy(dst[:len(packed):len(dst)], packed)
			return
		}
		if s.simd && len(offsets) > 1 {
			done, size := allBytesAVX2(dst, data, offsets, gap, len(offsets)-1)
			dst, offsets = dst[size:], offsets[done:]
		}
		allBytesGo(dst, data, offsets, gap)
		return
	}
	if s.simd && len(index) > 0 && len(offsets) > 1 {
		// Values near the end of data take a slower path, and in a tiny
		// dictionary that would be all of them.
		const tiny = 480
		if len(data) <= tiny {
			var padded [tiny + 32]byte
			data = padded[:copy(padded[:], data)+32]
		}
		done, size := gatherBytesAVX2(dst, data, offsets, gap, &index[0], len(index))
		dst, index = dst[size:], index[done:]
	}
	gatherBytesGo(dst, data, offsets, gap, index)
}

// PlainOffsets walks at most len(offsets)-1 PLAIN byte arrays (a 4-byte length,
// then the bytes) from data[at:], and stops before the first that does not lie
// wholly within data. It returns their count and the position of the next
// length, and fills offsets[:n+1] for a gap of 4. Later entries may be
// overwritten.
func (s Set) PlainOffsets(offsets []uint32, data []byte, at int) (n, next int) {
	if len(offsets) == 0 {
		return 0, at
	}
	if s.simd && at >= 0 {
		n, at = plainOffsetsAVX2(offsets, data, at)
	}
	more, next := plainOffsetsGo(offsets[n:], data, at)
	return n + more, next
}

// Index is bytes.Index, for haystacks the size of a page.
func (s Set) Index(haystack, needle []byte) int {
	at := 0
	// A false candidate costs up to the needle's length. When they add up to
	// more than the bytes passed, the library's search is the better one.
	for wasted := 0; s.simd && len(needle) > 1 && len(haystack)-at >= len(needle)+63 && wasted <= at+1024; at++ {
		skip := candidateAVX2(haystack[at:], needle)
		if skip < 0 {
			return -1
		}
		if at += skip; bytes.HasPrefix(haystack[at:], needle) {
			return at
		}
		wasted += 16 + len(needle)
	}
	if i := bytes.Index(haystack[at:], needle); i >= 0 {
		return at + i
	}
	return -1
}

func allOffsetsGo(ends []int32, total int64, offsets []uint32, gap uint32) int64 {
	for i := 1; i < len(offsets); i++ {
		total += int64(offsets[i] - gap - offsets[i-1])
		ends[i-1] = int32(total)
	}
	return total
}

func gatherOffsetsGo(ends []int32, total int64, offsets []uint32, gap uint32, index []uint32) int64 {
	ends = ends[:len(index)]
	for i, j := range index {
		total += int64(offsets[uint(j)+1] - gap - offsets[j])
		ends[i] = int32(total)
	}
	return total
}

func allBytesGo(dst, data []byte, offsets []uint32, gap uint32) {
	at := 0
	for i := 1; i < len(offsets); i++ {
		at += copyValue(dst[at:], data[offsets[i-1]:], int(offsets[i]-gap-offsets[i-1]))
	}
}

func gatherBytesGo(dst, data []byte, offsets []uint32, gap uint32, index []uint32) {
	at := 0
	for _, j := range index {
		at += copyValue(dst[at:], data[offsets[j]:], int(offsets[uint(j)+1]-gap-offsets[j]))
	}
}

// copyValue copies n bytes, and spares short values the call to memmove.
func copyValue(dst, src []byte, n int) int {
	if n <= 32 && len(dst) >= 32 && len(src) >= 32 {
		low, high := [16]byte(src), [16]byte(src[16:])
		*(*[16]byte)(dst), *(*[16]byte)(dst[16:]) = low, high
		return n
	}
	return copy(dst[:n], src[:n])
}

func plainOffsetsGo(offsets []uint32, data []byte, at int) (n, next int) {
	for ; n < len(offsets)-1 && at <= len(data)-4; n++ {
		size := binary.LittleEndian.Uint32(data[at:])
		if uint64(size) > uint64(len(data)-4-at) {
			break
		}
		offsets[n] = uint32(at + 4)
		at += 4 + int(size)
	}
	offsets[n] = uint32(at + 4)
	return n, at
}
