package source

import "github.com/winnow/winnow/internal/cache"

// tail is what came before a remote footer in the request for it: often the
// page indexes, and of a small file everything.
type tail struct {
	offset int64
	data   []byte
}

func (f *File) tailKey() cache.Key { return f.Key(cache.Footer, -1) }

func (f *File) knownTail() tail {
	if last := f.Object.Tail; len(last) > 0 {
		return tail{f.Object.Size - int64(len(last)), last}
	}
	t, _ := cache.Get[tail](f.Cache, f.tailKey())
	return t
}
