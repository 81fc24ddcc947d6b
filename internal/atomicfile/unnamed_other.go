//go:build !linux

package atomicfile

import "os"

func createUnnamed(string) (file *os.File, link func(path string) error) { return nil, nil }
