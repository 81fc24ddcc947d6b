package indexer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// reach is the folders in which a source has files, or may once have had some.
type reach struct {
	store storage.Store
	// root ends with its separator, unless it is empty for the working folder.
	root string
	// pattern narrows the folders under root, name by name. It may take in more than the source's glob does.
	pattern []string
	// file is set for a source that is, or may have been, one file in root.
	file string
	// real and realFile are root and file as their region spells them.
	real, realFile string
	// exists says that the source is there as it is spelled.
	exists bool
}

// reachesOf looks at a source. One that is gone may have been a file or a folder.
func reachesOf(ctx context.Context, store storage.Store, source string) ([]reach, error) {
	obj, err := store.Stat(ctx, source, 0)
	folder := reach{store: store, root: strings.TrimRight(source, "/") + "/", exists: err == nil}
	file := reach{store: store, file: source, exists: err == nil}
	file.root, _ = filepath.Split(storage.Redact(source))
	wildcard := strings.IndexAny(storage.Redact(source), "*?[{")
	switch {
	case err == nil && obj.Dir:
		return []reach{folder}, nil
	case err == nil:
		return []reach{file}, nil
	case wildcard >= 0 && (index.IsGone(err) || errors.Is(err, fs.ErrPermission)):
		root, _ := filepath.Split(source[:wildcard])
		names := strings.FieldsFunc(filepath.ToSlash(source[len(root):]), func(r rune) bool { return r == '/' })
		return []reach{{store: store, root: root, pattern: slices.DeleteFunc(names, func(name string) bool { return name == "." })}}, nil
	case index.IsGone(err) && location.IsHTTP(source):
		return []reach{file}, nil
	case index.IsGone(err):
		return []reach{file, folder}, nil
	}
	return nil, fault.InFile(err, storage.Redact(source))
}

// whole reports whether all that lies under the root is the source's.
func (r *reach) whole() bool { return r.file == "" && r.pattern == nil }

// enters reports whether the reach includes a folder, given that folder's path from the root with a closing slash.
func (r *reach) enters(below string) bool {
	names := strings.Split(below, "/")
	for i, name := range names[:len(names)-1] {
		if r.file != "" {
			return false
		}
		if i >= len(r.pattern) || r.pattern[i] == "**" {
			return true
		}
		pattern := r.pattern[i]
		if strings.Count(pattern, "{") != strings.Count(pattern, "}") { // the braces span several names
			return true
		}
		if first := strings.IndexByte(pattern, '{'); first >= 0 {
			pattern = pattern[:first] + "*" + pattern[strings.LastIndexByte(pattern, '}')+1:]
		}
		matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
		if !matches && name != r.pattern[i] {
			return false
		}
	}
	return true
}

// strays reports whether a folder is a link under a hidden name. No scan of the
// source follows it, so what it leads to is neither under the source nor a part of it.
func (r *reach) strays(below string) bool {
	hidden := func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	}
	if r.store != storage.Local || !slices.ContainsFunc(strings.Split(below, "/"), hidden) {
		return false
	}
	info, err := os.Lstat(r.root + strings.TrimSuffix(below, "/"))
	return err != nil || !info.IsDir()
}

// folder spells a folder as a Store expects it, with no closing slash.
func (r *reach) folder(below string) string {
	if r.store == storage.Local {
		return r.root + below + "."
	}
	return strings.TrimSuffix(r.root+below, "/")
}

// walk shows visit each folder in reach that exists, by its path from the root, with the names of what it holds.
// failed hears of each folder that cannot be listed.
func (r *reach) walk(ctx context.Context, visit func(below string, names []string), failed func(error)) {
	if lister, ok := r.store.(storage.TreeLister); ok && r.whole() {
		r.walkTree(ctx, lister, visit, failed)
		return
	}
	seen := map[string]bool{} // links may lead in a circle
	for pending := []string{""}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		below := pending[0]
		name := index.RealFolder(r.store, r.root+below)
		if seen[name] {
			continue
		}
		seen[name] = true
		objects, err := r.store.List(ctx, r.folder(below))
		if err != nil && !index.IsGone(err) {
			failed(fault.InFile(err, storage.Redact(r.root+below)))
		}
		names := make([]string, len(objects))
		for i, obj := range objects {
			names[i] = location.Base(obj.Path)
			if next := below + names[i] + "/"; obj.Dir && !isPlace(names[i]) && r.enters(next) && !r.strays(next) {
				pending = append(pending, next)
			}
		}
		visit(below, names)
	}
}

func isPlace(name string) bool {
	_, is := index.FolderFor(name)
	return is
}

// walkTree does what walk does, from one listing of the whole tree.
func (r *reach) walkTree(ctx context.Context, lister storage.TreeLister, visit func(below string, names []string), failed func(error)) {
	objects, err := lister.ListTree(ctx, r.folder(""))
	if err != nil && !index.IsGone(err) {
		failed(fault.InFile(err, storage.Redact(r.root)))
	}
	folders := map[string][]string{"": nil}
	for _, obj := range objects {
		below, name := path.Split(strings.TrimPrefix(obj.Path, r.root))
		if above, last := path.Split(strings.TrimSuffix(below, "/")); isPlace(last) {
			below, name = above, last
		}
		folders[below] = append(folders[below], name)
	}
	for below, names := range folders {
		visit(below, names)
	}
}
