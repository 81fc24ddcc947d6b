//go:build unix

package index

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/winnow/winnow/storage"
)

// Planted reports whether the place was made by someone who cannot change the data, and could hide rows by a false index.
// That takes a folder such as /tmp, in which anyone may add a name but not replace another's.
func (p Place) Planted() bool {
	if p.Site != Beside || p.Store != storage.Local {
		return false
	}
	parent, err := os.Stat(filepath.Dir(p.Path))
	if err != nil || parent.Mode()&fs.ModeSticky == 0 {
		return false
	}
	place, err := os.Lstat(p.Path)
	if err != nil {
		return false
	}
	owner := place.Sys().(*syscall.Stat_t).Uid
	data, err := os.Stat(p.Data)
	return owner != 0 && int(owner) != os.Geteuid() && (err != nil || owner != data.Sys().(*syscall.Stat_t).Uid)
}
