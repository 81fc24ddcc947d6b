//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var haveSIMD = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
