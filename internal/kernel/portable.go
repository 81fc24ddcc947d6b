//go:build !amd64 || purego

package kernel

// Without assembly no Set has simd set, so the functions below are never called.
const haveSIMD = false

const noAssembly = "kernel: this build has no assembly"

func unpack32AVX2(*uint32, *byte, int, int, *byte)                              { panic(noAssembly) }
func unpack64AVX2(*uint64, *byte, int, int, *byte)                              { panic(noAssembly) }
func range32AVX2([]uint64, []uint32, uint32, uint32)                            { panic(noAssembly) }
func range64AVX2([]uint64, []uint64, uint64, uint64)                            { panic(noAssembly) }
func rangeFloat32AVX2([]uint64, []float32, float32, float32)                    { panic(noAssembly) }
func rangeFloat64AVX2([]uint64, []float64, float64, float64)                    { panic(noAssembly) }
func max32AVX2([]uint32) uint32                                                 { panic(noAssembly) }
func probeSmallAVX2([]uint64, []uint32, *[8]uint32)                             { panic(noAssembly) }
func probeLargeAVX2([]uint64, []uint32, *uint32, int32)                         { panic(noAssembly) }
func sieve32AVX2([]uint64, []uint32, *uint32, uint32)                           { panic(noAssembly) }
func sieve64AVX2([]uint64, []uint64, *uint32, uint32)                           { panic(noAssembly) }
func indicesAVX2([]uint32, []uint64) (int, int)                                 { panic(noAssembly) }
func gather32AVX2(*uint32, *uint32, []uint32, uint32)                           { panic(noAssembly) }
func gather64AVX2(*uint64, *uint64, []uint32, uint32)                           { panic(noAssembly) }
func allOffsetsAVX2([]int32, *uint32, uint32, uint32)                           { panic(noAssembly) }
func gatherOffsetsAVX2(*int32, int64, *uint32, []uint32, uint32, uint32) int64  { panic(noAssembly) }
func allBytesAVX2([]byte, []byte, []uint32, uint32, int) (int, int)             { panic(noAssembly) }
func gatherBytesAVX2([]byte, []byte, []uint32, uint32, *uint32, int) (int, int) { panic(noAssembly) }
func plainOffsetsAVX2([]uint32, []byte, int) (int, int)                         { panic(noAssembly) }
func candidateAVX2([]byte, []byte) int                                          { panic(noAssembly) }
func prefixSum32AVX2([]uint32, uint32, uint32)                                  { panic(noAssembly) }
func prefixSum64AVX2([]uint64, uint64, uint64)                                  { panic(noAssembly) }
func unsplit4AVX2(*byte, *byte, int, int)                                       { panic(noAssembly) }
func unsplit8AVX2(*byte, *byte, int, int)                                       { panic(noAssembly) }
