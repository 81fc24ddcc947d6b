package index_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/storage"
)

// ownStore is a Store and a Writer as a user might write one, with no more than those interfaces promise.
type ownStore struct {
	mu         sync.Mutex
	files      map[string][]byte
	cannotList bool
	// versions has those that are not to be made from the bytes.
	versions map[string]string
}

func newOwnStore() *ownStore {
	s := &ownStore{files: map[string][]byte{}}
	storage.Register("own", func(context.Context, storage.Options) (storage.Store, error) { return s, nil })
	return s
}

func ownLake() *lake {
	const root = "own://host/lake"
	s := newOwnStore()
	return &lake{root, winnow.Options{},
		func(name string, data []byte) { s.files[root+"/"+name] = data },
		func(name string, _ bool) { delete(s.files, root+"/"+name) },
	}
}

func (s *ownStore) describe(path string) storage.Object {
	version := cmp.Or(s.versions[path], fmt.Sprint(crc32.ChecksumIEEE(s.files[path])))
	return storage.Object{Path: path, Size: int64(len(s.files[path])), Version: version}
}

func (s *ownStore) under(dir string) []storage.Object {
	found := map[string]storage.Object{}
	for path := range s.files {
		rest, within := strings.CutPrefix(path, dir+"/")
		if name, _, deeper := strings.Cut(rest, "/"); within && deeper {
			found[name] = storage.Object{Path: dir + "/" + name, Dir: true}
		} else if within {
			found[name] = s.describe(path)
		}
	}
	return slices.Collect(maps.Values(found))
}

func (s *ownStore) Stat(_ context.Context, path string, _ int) (storage.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.files[path] != nil:
		return s.describe(path), nil
	case s.under(path) != nil:
		return storage.Object{Path: path, Dir: true}, nil
	}
	return storage.Object{}, fs.ErrNotExist
}

func (s *ownStore) List(_ context.Context, dir string) ([]storage.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cannotList {
		return nil, errors.New("this store has no listings")
	}
	return s.under(dir), nil
}

func (s *ownStore) Open(_ context.Context, obj storage.Object) (storage.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.describe(obj.Path).Version != obj.Version {
		return nil, winnow.ErrChanged
	}
	return ownFile(s.files[obj.Path]), nil
}

func (s *ownStore) Put(_ context.Context, path string, write func(io.Writer) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var data bytes.Buffer
	err := write(&data)
	if err == nil {
		s.files[path] = data.Bytes()
	}
	return err
}

func (s *ownStore) Delete(_ context.Context, path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.files, path)
	return nil
}

type ownFile []byte

func (f ownFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := bytes.NewReader(f).ReadAt(p, offset)
	return err
}

func (ownFile) Close() error { return nil }

// Only a listing finds a segment, so one that was written there could never be used or deleted.
func TestAStoreWithoutListingsGetsNoSegment(t *testing.T) {
	const path = "own://host/a.parquet"
	s := newOwnStore()
	s.files[path], s.cannotList = smallFile(0), true
	d := open(t, path, always)
	_, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"n"}})
	if err == nil || !strings.Contains(err.Error(), "no listings") || len(s.files) != 1 {
		t.Errorf("got %v, and the store has %q", err, slices.Collect(maps.Keys(s.files)))
	}
	lookupIn(0).check(t, d, smallRows)

	apart := open(t, path, winnow.Options{IndexPolicy: "always", IndexDir: t.TempDir()})
	checkActions(t, build(t, apart, []string{"n"}), "built n:v")
	lookupIn(0).check(t, apart, smallRows)
	checkStrategy(t, apart, "n = 42", "index")
}
