package index

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/location"
	"github.com/winnow/winnow/storage"
)

const (
	// FolderName is the name of a table's folder of segments. That of a folder NAME, beside it, is .NAME.winnow.
	FolderName = ".winnow"
	// Extension ends every segment's name.
	Extension = ".wns"
)

// IsIndexFile reports whether a name is that of a segment, or of a version 1 sidecar.
func IsIndexFile(name string) bool {
	return strings.HasSuffix(name, Extension) || strings.HasSuffix(name, SidecarExtension)
}

// FolderFor reports whether a name is that of a place, and returns that of the folder which it lies beside, if it does.
func FolderFor(name string) (folder string, isPlace bool) {
	folder, isPlace = strings.CutSuffix(name, FolderName)
	return strings.TrimPrefix(folder, "."), isPlace && strings.HasPrefix(name, ".")
}

// Home says where a dataset's indexes live. It is safe for concurrent use.
type Home struct {
	// Table is the folder of a table whose log names its files.
	Table string
	// ConnectTable, unless nil, gives the store of that folder.
	ConnectTable func(context.Context) (storage.Store, error)

	store storage.Store // of dir
	dir   string
	seen  atomic.Bool // a scan has looked for dir, and did not find it missing
	// scouted says that a scan has called Scout.
	scouted atomic.Bool
	// listings has what is known of remote places, and routes the places of local folders.
	listings, routes sync.Map
}

// NewHome returns the home under dir, or with none the one beside the data.
func NewHome(ctx context.Context, dir string, options storage.Options) (*Home, error) {
	h := &Home{dir: strings.TrimRight(dir, "/")}
	if dir == "" {
		return h, nil
	}
	var err error
	if h.store, err = storage.Connect(ctx, dir, options); err != nil {
		return nil, fault.InFile(err, storage.Redact(dir))
	}
	if _, ok := h.store.(storage.Writer); !ok {
		return nil, fault.New(fault.ErrInvalid, "%s cannot hold indexes; name a local folder or one in an object store", storage.Redact(dir))
	}
	return h, nil
}

// Forget drops what is known of where indexes are.
func (h *Home) Forget() {
	h.listings.Clear()
	h.routes.Clear()
}

// Site is how a place lies to its data.
type Site uint8

// The sites.
const (
	// Beside is next to the data's folder, where no reader of that folder meets it.
	Beside Site = iota
	// Inside is in the folder: a table's, whose readers go by its log, or a bucket's top.
	Inside
	// Named is under the folder that the user named.
	Named
	// Cached is under the user's own folder of caches.
	Cached
)

// Place is a folder of segments.
type Place struct {
	Store storage.Store
	Path  string
	Site  Site
	// Data is the folder, as RealFolder spells it, from which the names of its files lead.
	Data string
}

// Shared returns the folder that holds the places of many folders of data: the one that the user named, or else that in the user's caches.
func (h *Home) Shared() (_ Place, exists bool) {
	if h.store != nil {
		return Place{Store: h.store, Path: h.dir, Site: Named}, true
	}
	caches, err := os.UserCacheDir()
	return Place{Store: storage.Local, Path: filepath.ToSlash(caches) + "/winnow/indexes", Site: Cached}, err == nil
}

// For returns the place of a folder of data under a shared folder.
func (p Place) For(data string) Place {
	identity := location.Usual(strings.TrimRight(data, "/"))
	if location.IsLocal(data) {
		identity = filepath.Clean(data)
	}
	return Place{p.Store, fmt.Sprintf("%s/%016x", p.Path, xxhash.Sum64String(identity)), p.Site, data}
}

// Holds reports whether a store's files can have an index.
func (h *Home) Holds(store storage.Store) bool {
	_, writable := store.(storage.Writer)
	return writable || h.store != nil
}

// Within returns the place of a table's segments, and of any folder's version 1 sidecars.
func (h *Home) Within(store storage.Store, data string) Place {
	if h.store != nil {
		shared, _ := h.Shared()
		return shared.For(data)
	}
	return Place{store, data + FolderName, Inside, data}
}

// Places returns where the segments for a folder may be, the best first.
func (h *Home) Places(store storage.Store, data string) (places []Place) {
	if !h.Holds(store) {
		return nil
	} else if h.Table != "" || h.store != nil {
		return []Place{h.Within(store, data)}
	}
	const longestName = 240
	switch parent, name := Parent(data); {
	case !location.IsLocal(data) && parent == "":
		places = append(places, h.Within(store, data))
	case len(name) > longestName:
	case !location.IsLocal(data), parent != "" && filepath.Dir(parent) != filepath.Dir(filepath.Dir(parent)): // nothing is put in the system's root
		places = append(places, Place{store, parent + "." + name + FolderName, Beside, data})
	}
	if shared, exists := h.Shared(); exists {
		places = append(places, shared.For(data))
	}
	return places
}

// PlacesAbove returns the places of a folder and of all those above it, the nearest first.
func (h *Home) PlacesAbove(store storage.Store, data string) (places []Place) {
	if h.Table != "" {
		return h.Places(store, data)
	}
	for ; data != ""; data, _ = Parent(data) {
		data = AbovePartitions(data)
		places = append(places, h.Places(store, data)...)
	}
	return places
}

// Parent returns the folder that holds another, and the other's name. They are empty for the top of a file system or a server.
func Parent(folder string) (parent, name string) {
	folder = strings.TrimSuffix(folder, "/")
	slash := strings.LastIndexByte(folder, '/')
	if slash < 0 || strings.HasSuffix(folder[:slash], ":/") {
		return "", ""
	}
	return folder[:slash+1], folder[slash+1:]
}

// AbovePartitions climbs out of folders such as day=7, since a place among them would be in the way of the dataset's readers.
func AbovePartitions(folder string) string {
	for parent, name := Parent(folder); strings.Contains(name, "="); parent, name = Parent(folder) {
		folder = parent
	}
	return folder
}

// RealFolder is the same for every spelling of a folder, even after the folder has gone. It ends with a slash.
func RealFolder(store storage.Store, folder string) string {
	if store != storage.Local {
		return strings.TrimRight(storage.Redact(folder), "/") + "/"
	}
	name, _ := filepath.Abs(folder)
	for there, gone := name, ""; there != filepath.Dir(there); there, gone = filepath.Dir(there), filepath.Join(filepath.Base(there), gone) {
		if real, err := filepath.EvalSymlinks(there); err == nil {
			name = filepath.Join(real, gone)
			break
		}
	}
	return strings.TrimSuffix(filepath.ToSlash(name), "/") + "/"
}

// TableNamer returns what names the table's files: by the path from its folder, or in full if they lie outside it.
func (h *Home) TableNamer(store storage.Store) func(path string) string {
	spellings := []string{strings.TrimRight(storage.Redact(h.Table), "/") + "/"}
	if store == storage.Local {
		absolute, _ := filepath.Abs(h.Table)
		spellings = append(spellings, filepath.ToSlash(filepath.Clean(h.Table))+"/", filepath.ToSlash(absolute)+"/", h.route(store, h.Table).real)
	}
	return func(path string) string {
		for _, folder := range spellings {
			if name, within := strings.CutPrefix(location.Slashed(path), folder); within {
				return name
			}
		}
		return storage.Redact(path)
	}
}

// FileAt returns the path of a file that a segment in the place has by some name.
func (p Place) FileAt(name string) string {
	if !location.IsLocal(name) || filepath.IsAbs(name) {
		return name
	}
	return p.Data + name
}
