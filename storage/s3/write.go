package s3

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/spool"
)

// largestPut is the most that S3 takes in one request.
const largestPut = 5 << 30

// upload is a request's body. Its signature covers the hash, so the server refuses a damaged one.
type upload struct {
	contents *io.SectionReader
	hash     string
}

// Put sends the object in one request, which S3 carries out wholly or not at all.
func (s *store) Put(ctx context.Context, path string, write func(io.Writer) error) error {
	at, err := locate(path)
	if err != nil {
		return err
	}
	held, hash := &spool.Spool{InMemory: 1 << 20}, sha256.New()
	defer held.Close()
	if err := write(io.MultiWriter(held, hash)); err != nil {
		return err
	}
	if held.Size() > largestPut {
		return fault.Unsupported("writing an object of more than 5 GiB to S3")
	}
	t := s.object(at)
	t.method, t.body = http.MethodPut, &upload{io.NewSectionReader(held, 0, held.Size()), hex.EncodeToString(hash.Sum(nil))}
	return s.client.Send(ctx, t)
}

func (s *store) Delete(ctx context.Context, path string) error {
	at, err := locate(path)
	if err != nil {
		return err
	}
	t := s.object(at)
	t.method = http.MethodDelete
	return s.client.Send(ctx, t)
}
