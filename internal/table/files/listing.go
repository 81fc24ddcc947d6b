package files

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/cache"
	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/source"
	"github.com/winnow/winnow/storage"
)

// listings is what has been learned of files and folders, so that none is asked about twice.
type listings struct {
	since   time.Time
	mu      sync.Mutex
	objects map[string]storage.Object
	folders map[string][]storage.Object
}

func lookUp[T any](l *listings, known *map[string]T, path string, learn func() (T, error)) (T, error) {
	l.mu.Lock()
	value, ok := (*known)[path]
	l.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := learn()
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if *known == nil {
			*known = map[string]T{}
		}
		(*known)[path] = value
	}
	return value, err
}

func (s *snapshot) countRequest(store storage.Store) {
	if _, remote := store.(storage.Remote); remote {
		s.env.Metrics.Add(metrics.ReadRequests, 1)
	}
}

// stat describes a named path. The first time that a remote one is seen, the
// same request brings what is usually its whole footer; later ones only check its version.
func (s *snapshot) stat(store storage.Store, path string, alone bool) (storage.Object, error) {
	return lookUp(s.listings, &s.listings.objects, path, func() (storage.Object, error) {
		tail := 0
		if _, remote := store.(storage.Remote); remote {
			key := cache.Key{File: cache.Digest(path), Kind: cache.Seen}
			if _, seen := cache.Get[bool](s.env.Cache, key); !seen {
				if tail = 16 << 10; alone {
					tail = 128 << 10
				}
				s.env.Cache.Put(key, true, 0)
			}
		}
		s.countRequest(store)
		obj, err := store.Stat(s.env.Ctx, path, tail)
		s.env.Metrics.Add(metrics.BytesRead, int64(len(obj.Tail)))
		return obj, err
	})
}

func (s *snapshot) list(store storage.Store, dir string) ([]storage.Object, error) {
	objects, err := lookUp(s.listings, &s.listings.folders, dir, func() ([]storage.Object, error) {
		s.countRequest(store)
		return store.List(s.env.Ctx, dir)
	})
	return objects, fault.InFile(err, storage.Redact(dir))
}

// listTree learns all folders under a root from one listing, where the store can do that.
func (s *snapshot) listTree(root *place) error {
	lister, ok := root.store.(storage.TreeLister)
	if !ok || !root.Dir || len(root.pattern) > 0 && strings.Trim(root.pattern[0], "*") != "" {
		return nil
	}
	_, err := lookUp(s.listings, &s.listings.objects, "tree "+root.Path, func() (storage.Object, error) {
		s.countRequest(root.store)
		objects, err := lister.ListTree(s.env.Ctx, root.Path)
		if err != nil {
			return storage.Object{}, err
		}
		top := strings.TrimSuffix(root.Path, "/")
		folders := map[string][]storage.Object{}
		for _, obj := range objects {
			for known := false; !known && len(obj.Path) > len(top); {
				parent := obj.Path[:strings.LastIndexByte(obj.Path, '/')]
				known = folders[parent] != nil
				folders[parent] = append(folders[parent], obj)
				obj = storage.Object{Path: parent, Dir: true}
			}
		}
		folders[root.Path] = folders[top]
		for dir, entries := range folders {
			_, _ = lookUp(s.listings, &s.listings.folders, dir, func() ([]storage.Object, error) { return entries, nil })
		}
		return storage.Object{}, nil
	})
	return fault.InFile(err, storage.Redact(root.Path))
}

// children returns, in order, what a source may take in of a folder.
func (s *snapshot) children(p *place) ([]place, error) {
	const deepest = 200 // only a loop of links goes further
	if strings.Count(slashed(p.Path), "/") > deepest {
		return nil, fault.InFile(errors.New("the folders nest without end"), p.Path)
	}
	objects, err := s.list(p.store, p.Path)
	if err == nil {
		err = s.refuseTables(p, objects)
	}
	if err != nil {
		return nil, err
	}
	children := make([]place, 0, len(objects))
	for _, obj := range objects {
		if child, ok := p.enter(obj); ok {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, byPath)
	return children, nil
}

// each calls do for 0 to n-1, on as many goroutines as suit the store, and returns the first error in that order.
func (s *snapshot) each(n int, store storage.Store, do func(i int) error) error {
	width := s.env.Threads
	if _, remote := store.(storage.Remote); remote {
		width = source.RemoteRequests
	} else if n < 4 {
		width = 1
	}
	errs := make([]error, n)
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if errs[i] = fault.Guard(func() error { return do(i) }); errs[i] != nil {
				next.Store(int64(n))
			}
		}
	}
	var others sync.WaitGroup
	for range min(width, n) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return s.env.Ctx.Err()
}

// filesUnder lists the roots, a level at a time, and returns their files in
// order. A place that keep rejects is dropped, and never listed.
func (s *snapshot) filesUnder(keep func(*place) (bool, error)) ([]place, error) {
	level := slices.Clone(s.roots)
	var files []place
	for len(level) > 0 {
		var folders []place
		for i := range level {
			switch kept, err := keep(&level[i]); {
			case err != nil:
				return nil, err
			case kept && level[i].Dir:
				folders = append(folders, level[i])
			case kept:
				files = append(files, level[i])
			}
		}
		below := make([][]place, len(folders))
		err := s.each(len(folders), s.roots[0].store, func(i int) (err error) {
			below[i], err = s.children(&folders[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		level = slices.Concat(below...)
	}
	slices.SortStableFunc(files, func(a, b place) int { return strings.Compare(a.Path, b.Path) })
	if len(s.roots) == 1 {
		return files, nil
	}
	seen := map[string]bool{} // sources may overlap
	return slices.DeleteFunc(files, func(p place) bool {
		name := p.Path
		if !isURL(name) {
			name = normal(name)
		}
		again := seen[name]
		seen[name] = true
		return again
	}), nil
}
