package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/storage"
)

// listings is what has been learned of files and folders, so that none is asked about twice.
type listings struct {
	since   time.Time
	objects memo[storage.Object]
	folders memo[[]storage.Object]
	trees   memo[struct{}]
	logs    memo[*tableLog]
	commits memo[*sinkCommits]
}

// stat describes a named path. The first time that a remote one is seen, the
// same request brings what is usually its whole footer; later ones only check its version.
func (s *snapshot) stat(store storage.Store, path string, alone bool) (storage.Object, error) {
	return s.listings.objects.get(path, func() (storage.Object, error) {
		if alone {
			return s.env.StatWithFooter(store, path, 512<<10) // often its page indexes too
		}
		return s.env.StatWithFooter(store, path, 16<<10)
	})
}

func (s *snapshot) list(store storage.Store, dir string) ([]storage.Object, error) {
	objects, err := s.listings.folders.get(dir, func() ([]storage.Object, error) {
		s.env.CountLookup(store)
		objects, err := s.listUnlessTable(store, dir)
		// A store gives the files under a folder with an empty name, which has no path to be listed by.
		unnamed := strings.TrimSuffix(dir, "/") + "//"
		if slices.ContainsFunc(objects, func(obj storage.Object) bool { return strings.HasPrefix(obj.Path, unnamed) }) {
			objects = s.listings.learnTree(dir, objects)
		}
		return objects, err
	})
	return objects, fault.InFile(err, storage.Redact(dir))
}

// listUnlessTable may stop at a log whose name alone tells its format. Such a folder is then
// opened as a table or refused, so the rest, which may be all of the table's files, is of no use.
func (s *snapshot) listUnlessTable(store storage.Store, dir string) ([]storage.Object, error) {
	paged, can := store.(interface {
		ListUntil(ctx context.Context, dir string, folders []string) ([]storage.Object, error)
	})
	if !can || s.table.opts.RawFiles {
		return store.List(s.env.Ctx, dir)
	}
	var logs []string
	for _, format := range s.table.formats {
		if format.Open != nil && format.Marks == nil {
			logs = append(logs, format.Log)
		}
	}
	return paged.ListUntil(s.env.Ctx, dir, logs)
}

// listTree learns all folders under a root from one listing, where the store can do that.
func (s *snapshot) listTree(root *place) error {
	lister, ok := root.store.(storage.TreeLister)
	if !ok || !root.Dir || root.glob != nil && strings.Trim(root.glob.names[0], "*") != "" {
		return nil
	}
	_, err := s.listings.trees.get(root.Path, func() (struct{}, error) {
		s.env.CountLookup(root.store)
		objects, err := s.listByLandmarks(lister, root.Path)
		if err == nil {
			s.listings.folders.offer(root.Path, s.listings.learnTree(root.Path, objects))
			s.noteLandmarks(root)
		}
		return struct{}{}, err
	})
	return fault.InFile(err, storage.Redact(root.Path))
}

// learnTree sorts what lies at any depth under a URL into its folders, and returns the top one's entries.
func (l *listings) learnTree(dir string, objects []storage.Object) []storage.Object {
	top := strings.TrimSuffix(dir, "/")
	folders := map[string][]storage.Object{}
	for _, obj := range objects {
		for known := false; !known && len(obj.Path) > len(top); {
			parent := obj.Path[:strings.LastIndexByte(obj.Path, '/')]
			known = folders[parent] != nil
			folders[parent] = append(folders[parent], obj)
			obj = storage.Object{Path: parent, Dir: true}
		}
	}
	for path, entries := range folders {
		if path != top {
			l.folders.offer(path, entries)
		}
	}
	return folders[top]
}

// children returns, in order, what a source may take in of a folder.
func (s *snapshot) children(p *place) ([]place, error) {
	objects, err := s.list(p.store, p.Path)
	if err != nil {
		return nil, err
	}
	within := *p
	if err := s.obeyLogIn(&within, objects); err != nil {
		return nil, err
	}
	children := make([]place, 0, len(objects))
	for _, obj := range objects {
		child, taken := within.enter(obj)
		if !taken || !obj.Dir && !s.committed(&child) {
			continue
		}
		if obj.Dir && p.store == storage.Local {
			if err := s.checkLink(child); err != nil {
				return nil, err
			}
		}
		children = append(children, child)
	}
	sortPlaces(children, byPath)
	return children, nil
}

// checkLink fails for a symbolic link to a folder that it was reached through, or to one within a lake table.
func (s *snapshot) checkLink(p place) error {
	folder := p.Path
	if link, err := os.Lstat(folder); err != nil || link.Mode()&fs.ModeSymlink == 0 {
		return nil // listing the folder will say what is wrong
	}
	target, _ := os.Stat(folder)
	for above := strings.TrimSuffix(absoluteFolder(folder), "/"); above != filepath.Dir(above); {
		above = filepath.Dir(above)
		if info, err := os.Stat(above); err == nil && os.SameFile(info, target) {
			return fault.InFile(fault.New(fault.ErrInvalid, "the symbolic link leads back to %s, so the folders nest without end", above), folder)
		}
	}
	if err := s.findLogAbove(&p); err != nil || p.log == nil || p.log.format == sinkLog {
		return err
	}
	return p.log.refusal()
}

// filesUnder lists the roots, a level at a time, and returns their files in
// order. A folder that pruned rejects is never listed.
func (s *snapshot) filesUnder(pruned func(folder *place) bool) ([]place, error) {
	level := [][]place{slices.Clone(s.roots)}
	var runs [][]place // of files that lie side by side
	for len(level) > 0 {
		var folders []*place
		for _, siblings := range level {
			for len(siblings) > 0 {
				n := 0
				for n < len(siblings) && !siblings[n].Dir {
					n++
				}
				runs = append(runs, siblings[:n])
				if n < len(siblings) && !pruned(&siblings[n]) {
					folders = append(folders, &siblings[n])
				}
				siblings = siblings[min(n+1, len(siblings)):]
			}
		}
		level = make([][]place, len(folders))
		err := s.env.Each(len(folders), s.roots[0].store, func(i int) (err error) {
			level[i], err = s.children(folders[i])
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	files := slices.Concat(runs...)
	for i := range s.roots {
		if err := s.checkCommitted(&s.roots[i], files, pruned); err != nil {
			return nil, err
		}
	}
	sortPlaces(files, func(a, b *place) int { return strings.Compare(a.Path, b.Path) })
	if len(s.roots) == 1 {
		return files, nil
	}
	seen := map[string]bool{} // sources may overlap
	return slices.DeleteFunc(files, func(p place) bool {
		name := p.Path
		if location.IsLocal(name) {
			name = normal(name)
		}
		again := seen[name]
		seen[name] = true
		return again
	}), nil
}
