//go:build !purego

package zstd

import "github.com/winnow/winnow/internal/kernel"

var available = kernel.New(true).SIMD()
