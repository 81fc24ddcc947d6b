//go:build linux || darwin

package storage

import (
	"errors"
	"io"
	"io/fs"
	"runtime"
	"syscall"
)

// handle is a bare descriptor. An os.File makes five more system calls to open,
// which is a good part of a small lookup, and of a scan of many small files.
type handle struct {
	fd      int
	cleanup runtime.Cleanup
}

func stampOf(info fs.FileInfo) stamp { return stampOfStat(info.Sys().(*syscall.Stat_t)) }

func (h *handle) open(path string) (err error) {
	for again := true; again; again = err != nil && errors.Is(err, syscall.EINTR) {
		// O_NONBLOCK does nothing to a file. It keeps a pipe put in its place from hanging us.
		h.fd, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	}
	if err == nil { // for a scan that is abandoned
		h.cleanup = runtime.AddCleanup(h, func(fd int) { _ = syscall.Close(fd) }, h.fd)
	}
	return err
}

func (h *handle) stamp() (stamp, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(h.fd, &stat)
	runtime.KeepAlive(h)
	return stampOfStat(&stat), err
}

func (h *handle) readAt(p []byte, offset int64) error {
	defer runtime.KeepAlive(h)
	for len(p) > 0 {
		switch n, err := syscall.Pread(h.fd, p[:min(len(p), 1<<30)], offset); {
		case err != nil:
			if !errors.Is(err, syscall.EINTR) {
				return err
			}
		case n == 0:
			return io.EOF
		default:
			p, offset = p[n:], offset+int64(n)
		}
	}
	return nil
}

func (h *handle) close() error {
	h.cleanup.Stop()
	fd := h.fd
	h.fd = -1
	return syscall.Close(fd)
}
