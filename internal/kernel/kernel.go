// Package kernel holds the inner loops of a scan: unpacking, comparing into
// bitmaps, probing and gathering.
//
// Each kernel has a portable twin that defines its answer; AVX2 only gets there
// sooner. Kernels take slices of any length and alignment, allocate nothing,
// and touch no memory outside the length of a slice.
//
// A bitmap is a []uint64 in which value i is bit i%64 of word i/64. A kernel
// that produces one overwrites ceil(len/64) words, with zeros after the last
// value.
package kernel

//go:generate go run -C _generate . -pkg kernel -out ../avx2_amd64.s -stubs ../avx2_amd64.go

// Set is one tier of kernels. The zero Set is the portable one.
type Set struct{ simd bool }

// New returns the AVX2 kernels if simd is set and the CPU can run them, and
// the portable ones otherwise.
func New(simd bool) Set { return Set{simd && haveSIMD} }

// SIMD reports whether s runs assembly, which needs AVX2, BMI1, BMI2 and POPCNT.
func (s Set) SIMD() bool { return s.simd }
