//go:build !amd64 || purego

package codec

// snappyAVX2 leaves everything to Go in builds without assembly.
func snappyAVX2(_, _ []byte, filled, read, _ int) (newFilled, newRead int) { return filled, read }
