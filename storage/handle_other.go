//go:build !linux && !darwin

package storage

import (
	"io/fs"
	"os"
)

type handle struct{ file *os.File }

// stampOf has only the modification time to go by here.
func stampOf(info fs.FileInfo) stamp {
	modified := info.ModTime().UnixNano()
	return stamp{size: info.Size(), modified: modified, changed: modified}
}

func (h *handle) open(path string) (err error) {
	h.file, err = os.Open(path)
	return err
}

func (h *handle) stamp() (stamp, error) {
	info, err := h.file.Stat()
	if err != nil {
		return stamp{}, err
	}
	return stampOf(info), nil
}

func (h *handle) readAt(p []byte, offset int64) error {
	_, err := h.file.ReadAt(p, offset)
	return err
}

func (h *handle) close() error { return h.file.Close() }
