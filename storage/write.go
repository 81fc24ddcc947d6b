package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// Writer is a Store that can also hold sidecar indexes. Winnow writes nothing else.
type Writer interface {
	// Put makes what write writes the contents of path, all at once. If anything
	// fails, or the process dies, what was there stays. Missing folders are made.
	Put(ctx context.Context, path string, write func(io.Writer) error) error
	// Delete removes a file, or a folder that is empty.
	Delete(ctx context.Context, path string) error
}

func (local) Put(ctx context.Context, path string, write func(io.Writer) error) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return cause(err)
	}
	temporary := filepath.Join(folder, "."+rand.Text()[:12]+".tmp")
	file, link := createUnnamed(folder)
	if file == nil {
		var err error
		if file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return cause(err)
		}
	}
	err := write(causeWriter{file})
	if err == nil {
		err = cmp.Or(cause(file.Sync()), ctx.Err())
	}
	if err == nil && link != nil {
		err = link(temporary)
	}
	if err = cmp.Or(err, cause(file.Close())); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// causeWriter keeps the temporary name out of errors.
type causeWriter struct{ file *os.File }

func (w causeWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, cause(err)
}

func (local) Delete(_ context.Context, path string) error { return cause(os.Remove(path)) }
