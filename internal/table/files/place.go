package files

import (
	"path/filepath"
	"strings"

	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// place is a file or a folder that a source takes in, or may take something under.
type place struct {
	storage.Object
	store storage.Store
	// glob is the source's, or nil. at lists the places in it that the path may have reached.
	glob  *glob
	at    []int
	found bool // it may be of any kind, for the user did not single it out
	// log is that of the table which holds it, or nil.
	log *tableLog
}

// enter returns the place of something in folder p, if the source may take it in.
func (p *place) enter(obj storage.Object) (place, bool) {
	name := location.Base(obj.Path)
	child := place{Object: obj, store: p.store, glob: p.glob, found: true, log: p.log}
	visible := !hidden(name, obj.Dir)
	if p.glob == nil {
		return child, visible
	}
	child.at = p.glob.advance(p.at, name, visible)
	return child, obj.Dir && len(child.at) > 0 || p.glob.matched(child.at)
}

// hidden reports whether Spark and Hive pass over a name, or it is an index's, as under an --index-dir among the data.
func hidden(name string, dir bool) bool {
	if dir && strings.Contains(name, "=") { // a partition's key and value may be anything
		return strings.HasPrefix(name, ".")
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || !dir && index.IsIndexFile(name) ||
		strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$")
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
	if !location.IsLocal(p) {
		return storage.Redact(p)
	}
	return filepath.ToSlash(filepath.Clean(p))
}
