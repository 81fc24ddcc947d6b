package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
)

// FromReader returns a Store in which every path is r, whose contents must not change.
func FromReader(r io.ReaderAt, size int64) Store { return &readerStore{r, size, rand.Text()} }

type readerStore struct {
	reader  io.ReaderAt
	size    int64
	version string
}

func (s *readerStore) Stat(_ context.Context, path string, _ int) (Object, error) {
	return Object{Path: path, Size: s.size, Version: s.version}, nil
}

func (s *readerStore) List(context.Context, string) ([]Object, error) {
	return nil, errors.ErrUnsupported
}

func (s *readerStore) Open(context.Context, Object) (File, error) { return s, nil }

func (s *readerStore) ReadAt(_ context.Context, p []byte, offset int64) error {
	n, err := s.reader.ReadAt(p, offset)
	switch {
	case n == len(p) && (err == nil || errors.Is(err, io.EOF)):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func (s *readerStore) Close() error { return nil }
