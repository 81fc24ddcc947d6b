package build

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/winnow/winnow/internal/atomicfile"
	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/index"
	"github.com/winnow/winnow/storage"
)

// sweep deletes the sidecars whose files are gone, or with all every one that is not an entry's.
func (d *Dataset) sweep(all bool) error {
	known := map[string]bool{}
	for _, e := range d.entries {
		known[e.path] = true
	}
	return d.env.EachOn(d.width(), len(d.folders), func(i int) error {
		f, ctx := d.folders[i], d.env.Ctx
		objects, _ := f.Store.List(ctx, f.Path) // there may be no such folder, or no leave to look in it
		for _, obj := range objects {
			name := path.Base(filepath.ToSlash(obj.Path))
			if !strings.HasSuffix(name, index.Extension) || obj.Dir || known[f.Path+"/"+name] || !all && !d.isOrphan(f, name) {
				continue
			}
			if err := f.Store.(storage.Writer).Delete(ctx, obj.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fault.InFile(err, storage.Redact(obj.Path))
			}
		}
		return nil
	})
}

// isOrphan reports whether a sidecar's file is known to be gone.
func (d *Dataset) isOrphan(f folder, sidecarName string) bool {
	data, ok := f.DataFile(sidecarName)
	if !ok {
		return false
	}
	_, err := f.dataStore.Stat(d.env.Ctx, data, 0)
	return errors.Is(err, fs.ErrNotExist)
}

// removeAbandoned deletes what builds that were killed have left.
func (d *Dataset) removeAbandoned() { d.eachLocalFolder(atomicfile.RemoveAbandoned) }

func (d *Dataset) removeEmptyFolders() { d.eachLocalFolder(atomicfile.RemoveIfEmpty) }

func (d *Dataset) eachLocalFolder(do func(path string)) {
	for _, f := range d.folders {
		if f.Store == storage.Local {
			do(f.Path)
		}
	}
}
