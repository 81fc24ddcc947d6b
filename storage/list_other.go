//go:build !linux

package storage

import (
	"io/fs"
	"os"
)

// describeAll describes what an open folder holds.
func describeAll(folder *os.File, prefix string) ([]Object, error) {
	infos, err := folder.Readdir(0)
	objects := make([]Object, 0, len(infos))
	for _, info := range infos {
		var obj Object
		if path := prefix + info.Name(); info.Mode()&fs.ModeSymlink != 0 {
			obj = describeTarget(path)
		} else if info.IsDir() || info.Mode().IsRegular() {
			obj = describe(path, info)
		}
		if obj.Path != "" {
			objects = append(objects, obj)
		}
	}
	return objects, err
}
