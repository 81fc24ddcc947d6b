package files

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/index"
	"github.com/winnow/winnow/storage"
)

// place is a file or a folder that a source takes in, or may take something under.
type place struct {
	storage.Object
	store storage.Store
	// pattern is the source's glob, name by name. at lists how much of it the path
	// may have matched; all of it means that everything beneath is taken.
	pattern []string
	at      []int
	found   bool // it may be of any kind, for the user did not single it out
}

func isURL(p string) bool { return strings.Contains(p, "://") }

func slashed(p string) string {
	if isURL(p) {
		return p
	}
	return filepath.ToSlash(p)
}

// splitGlob returns the folder before the first wildcard, and the names from
// there on. Without a wildcard the pattern is nil. HTTP has no listings.
func splitGlob(source string) (dir string, pattern []string) {
	source = slashed(source)
	wildcard := strings.IndexAny(source, "*?[")
	scheme, _, _ := strings.Cut(source, "://")
	if wildcard < 0 || strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https") {
		return source, nil
	}
	cut := strings.LastIndexByte(source[:wildcard], '/')
	switch dir = source[:max(cut, 0)]; {
	case cut < 0:
		dir = "."
	case cut == 0:
		dir = "/"
	}
	return dir, slices.DeleteFunc(strings.Split(source[cut+1:], "/"), func(name string) bool { return name == "" || name == "." })
}

func checkGlob(pattern []string) error {
	for _, name := range pattern {
		if _, err := path.Match(name, ""); err != nil {
			return fault.New(fault.ErrInvalid, "there is no such file, and %q is not a valid glob", name)
		}
	}
	return nil
}

func baseName(p string) string { return path.Base(slashed(p)) }

// hidden reports whether Spark and Hive pass over a name, or it is a sidecar's, as under an --index-dir among the data.
func hidden(name string, dir bool) bool {
	if dir && strings.Contains(name, "=") { // a partition's key and value may be anything
		return strings.HasPrefix(name, ".")
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || !dir && strings.HasSuffix(name, index.Extension) ||
		strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$")
}

// enter returns the place of something in folder p, if the source may take it in.
func (p *place) enter(obj storage.Object) (place, bool) {
	name := baseName(obj.Path)
	child := place{Object: obj, store: p.store, pattern: p.pattern, found: true}
	visible, whole := !hidden(name, obj.Dir), len(p.pattern)
	if whole == 0 {
		child.at = p.at
		return child, visible
	}
	var advance func(at int)
	advance = func(at int) {
		switch {
		case at == whole:
			if visible {
				child.at = append(child.at, at)
			}
		case p.pattern[at] == "**":
			if visible {
				child.at = append(child.at, at)
			}
			advance(at + 1)
		default: // a hidden name must be asked for by its first character
			if matches, _ := path.Match(strings.ReplaceAll(p.pattern[at], "[!", "[^"), name); matches && (visible || p.pattern[at][0] == name[0] && strings.ContainsAny(name[:1], "._")) {
				child.at = append(child.at, at+1)
			}
		}
	}
	for _, at := range p.at {
		advance(at)
	}
	slices.Sort(child.at)
	child.at = slices.Compact(child.at)
	return child, obj.Dir && len(child.at) > 0 || slices.Contains(child.at, whole)
}

// commonFolder returns the deepest folder that holds all roots, with its closing
// slash. Partitions are read from the names below it.
func commonFolder(roots []place) string {
	var common string
	for i, root := range roots {
		folder := normal(root.Path)
		if root.Dir {
			folder = strings.TrimSuffix(folder, "/") + "/"
		}
		if i == 0 {
			common = folder
		}
		for !strings.HasPrefix(folder, common) || common != "" && !strings.HasSuffix(common, "/") {
			common = common[:len(common)-1]
		}
	}
	return strings.TrimPrefix(common, "./")
}

// normal spells a path as listing spells those under it.
func normal(p string) string {
	if isURL(p) {
		return storage.Redact(p)
	}
	return filepath.ToSlash(filepath.Clean(p))
}
