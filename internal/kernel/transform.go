package kernel

// PrefixSum32 turns deltas into values in place: each becomes the one before
// it, at first last, plus step plus itself. Sums wrap. It returns the last value.
func (s Set) PrefixSum32(v []uint32, step, last uint32) uint32 {
	if n := len(v) &^ 7; s.simd && n > 0 {
		prefixSum32AVX2(v[:n], step, last)
		v, last = v[n:], v[n-1]
	}
	return prefixSumGo(v, step, last)
}

// PrefixSum64 is PrefixSum32 for 64-bit values.
func (s Set) PrefixSum64(v []uint64, step, last uint64) uint64 {
	if n := len(v) &^ 7; s.simd && n > 0 {
		prefixSum64AVX2(v[:n], step, last)
		v, last = v[n:], v[n-1]
	}
	return prefixSumGo(v, step, last)
}

// Unsplit undoes BYTE_STREAM_SPLIT for len(dst)/width values:
// dst[i*width+b] = src[b*stride+i].
func (s Set) Unsplit(dst, src []byte, width, stride int) {
	if s.simd && (width == 4 || width == 8) && len(dst) >= 32*width {
		if n := len(dst) / width &^ 31; uint(stride) <= uint(len(src)) && (width-1)*stride+n <= len(src) {
			if width == 4 {
				unsplit4AVX2(&dst[0], &src[0], n, stride)
			} else {
				unsplit8AVX2(&dst[0], &src[0], n, stride)
			}
			dst, src = dst[n*width:], src[n:]
		}
	}
	unsplitGo(dst, src, width, stride)
}

func prefixSumGo[T uint32 | uint64](v []T, step, last T) T {
	for i, delta := range v {
		last += step + delta
		v[i] = last
	}
	return last
}

func unsplitGo(dst, src []byte, width, stride int) {
	if width == 0 || len(dst) < width {
		return
	}
	n := len(dst) / width
	for b := range width {
		for i, e := range src[b*stride:][:n] {
			dst[i*width+b] = e
		}
	}
}
