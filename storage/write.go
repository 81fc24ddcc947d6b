package storage

import (
	"context"
	"io"
	"os"

	"github.com/winnow/winnow/internal/io/atomicfile"
)

// Writer is a Store that can also hold indexes, which are found by its List. Winnow writes nothing else.
type Writer interface {
	// Put makes what write writes the contents of path, all at once. If anything
	// fails, or the process dies, what was there stays. Missing folders are made.
	Put(ctx context.Context, path string, write func(io.Writer) error) error
	// Delete removes a file, or a folder that is empty.
	Delete(ctx context.Context, path string) error
}

func (local) Put(ctx context.Context, path string, write func(io.Writer) error) error {
	return atomicfile.Write(ctx, path, write)
}

func (local) Delete(_ context.Context, path string) error { return cause(os.Remove(path)) }
