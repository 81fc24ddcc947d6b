//go:build !linux && !darwin

package storage

import (
	"io/fs"
	"time"
)

// identity has only the modification time to go by here.
func identity(info fs.FileInfo) ([2]uint64, time.Time) { return [2]uint64{}, info.ModTime() }
