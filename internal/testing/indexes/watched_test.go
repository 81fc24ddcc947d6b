package indexes

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow/winnow/storage"
)

const watchedHost = "watched://host"

// watched is a store that serves a local folder at watchedHost, and counts the reads of each file.
type watched struct {
	dir string
	// beforeWrite, if set, is called before each Put and Delete, and may fail it.
	beforeWrite func() error

	mu    sync.Mutex
	reads map[string]int
}

func newWatched(t *testing.T) *watched {
	w := &watched{dir: t.TempDir(), reads: map[string]int{}}
	storage.Register("watched", func(context.Context, storage.Options) (storage.Store, error) { return w, nil })
	return w
}

func (w *watched) local(url string) string {
	return filepath.Join(w.dir, strings.TrimPrefix(url, watchedHost))
}

// take returns the data files that were read since the last call, and how many reads the index had.
func (w *watched) take() (data []string, indexReads int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(w.reads)) {
		if isIndexPath(path) {
			indexReads += w.reads[path]
		} else {
			data = append(data, path)
		}
	}
	clear(w.reads)
	return data, indexReads
}

func (w *watched) Stat(ctx context.Context, path string, _ int) (storage.Object, error) {
	obj, err := storage.Local.Stat(ctx, w.local(path), 0)
	obj.Path = path
	return obj, err
}

func (w *watched) List(ctx context.Context, dir string) ([]storage.Object, error) {
	objects, err := storage.Local.List(ctx, w.local(dir))
	for i := range objects {
		objects[i].Path = strings.TrimSuffix(dir, "/") + "/" + filepath.Base(objects[i].Path)
	}
	return objects, err
}

func (w *watched) Open(ctx context.Context, obj storage.Object) (storage.File, error) {
	url := obj.Path
	obj.Path = w.local(url)
	file, err := storage.Local.Open(ctx, obj)
	return watchedFile{file, w, url}, err
}

func (w *watched) permit() error {
	if w.beforeWrite == nil {
		return nil
	}
	return w.beforeWrite()
}

func (w *watched) Put(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := w.permit(); err != nil {
		return err
	}
	return storage.Local.(storage.Writer).Put(ctx, w.local(path), write)
}

func (w *watched) Delete(ctx context.Context, path string) error {
	if err := w.permit(); err != nil {
		return err
	}
	return storage.Local.(storage.Writer).Delete(ctx, w.local(path))
}

type watchedFile struct {
	storage.File
	store *watched
	url   string
}

func (f watchedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.store.mu.Lock()
	f.store.reads[f.url]++
	f.store.mu.Unlock()
	return f.File.ReadAt(ctx, p, offset)
}
