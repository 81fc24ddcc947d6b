package source

import (
	"strings"

	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

// Stamp returns the part of a file's version that lasts when it is moved or
// read from elsewhere: a local file's time of modification, as 8 bytes of nanoseconds, or a
// remote one's ETag. It is empty when there is none.
func Stamp(store storage.Store, obj storage.Object) string {
	if store, ok := store.(interface{ Stamp(storage.Object) string }); ok {
		return store.Stamp(obj)
	}
	if strings.Count(obj.Version, "\n") != 2 { // a store of the caller's own
		return obj.Version
	}
	pin := remote.ParseVersion(obj.Version)
	return strings.Trim(pin.ETag, `"`) + pin.Modified
}

// ChangeStamp returns a local file's time of change in the same form, and is empty for any other.
func ChangeStamp(store storage.Store, obj storage.Object) string {
	if store, ok := store.(interface{ ChangeStamp(storage.Object) string }); ok {
		return store.ChangeStamp(obj)
	}
	return ""
}

// VersionWith returns the version of an object that has some Stamp, given another object in its store. It is empty if there is no telling.
func VersionWith(stamp string, neighbour storage.Object) string {
	scope, _, _ := strings.Cut(neighbour.Version, "\n")
	if pin := remote.ParseVersion(neighbour.Version); stamp == "" || pin.Version(scope) != neighbour.Version || pin.Modified != "" {
		return ""
	}
	return remote.Pin{ETag: `"` + stamp + `"`}.Version(scope)
}
