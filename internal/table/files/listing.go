package files

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/cache"
	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/storage"
)

// listings is what has been learned of files and folders, so that none is asked about twice.
type listings struct {
	since   time.Time
	mu      sync.Mutex
	objects map[string]storage.Object
	folders map[string][]storage.Object
	// asked has the paths being asked about now, each with a channel that the answer closes.
	asked map[string]chan struct{}
}

func lookUp[T any](l *listings, known *map[string]T, path string, learn func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, ok := (*known)[path]; ok {
		return value, nil
	}
	if answered := l.asked[path]; answered != nil {
		l.mu.Unlock()
		<-answered
		l.mu.Lock()
		if value, ok := (*known)[path]; ok {
			return value, nil
		}
	} else {
		if answered = make(chan struct{}); l.asked == nil {
			l.asked = map[string]chan struct{}{}
		}
		l.asked[path] = answered
		defer func() {
			delete(l.asked, path)
			close(answered)
		}()
	}
	value, err := func() (T, error) {
		l.mu.Unlock()
		defer l.mu.Lock()
		return learn()
	}()
	if err == nil {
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
					tail = 512 << 10 // often its page indexes too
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
		err := s.env.Each(len(folders), s.roots[0].store, func(i int) (err error) {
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
