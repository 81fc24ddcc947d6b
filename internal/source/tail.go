package source

import (
	"slices"

	"github.com/winnow/winnow/internal/cache"
)

// tail is what came before a remote footer in the request for it: often the
// page indexes, and of a small file everything.
type tail struct {
	offset int64
	data   []byte
}

func (f *File) tailKey() cache.Key { return f.Key(cache.Footer, -1) }

// keepTail caches what lies before the footer, given the file's last bytes.
func (f *File) keepTail(last []byte, footerAt int64) {
	if offset := f.Object.Size - int64(len(last)); offset < footerAt && f.Remote() {
		data := slices.Clone(last[:footerAt-offset])
		f.Cache.Put(f.tailKey(), tail{offset, data}, len(data))
	}
}

func (f *File) knownTail() tail {
	if last := f.Object.Tail; len(last) > 0 {
		return tail{f.Object.Size - int64(len(last)), last}
	}
	t, _ := cache.Get[tail](f.Cache, f.tailKey())
	return t
}

// tailSize guesses how much of the file's end holds its footer, so that one read
// is enough. The files of a dataset are alike, so remote ones go by those before.
func (f *File) tailSize() int64 {
	const tinyFile = 32 << 10
	size := f.Object.Size
	guess := max(8<<10, min(size/4096, 256<<10))
	if f.Remote() {
		guess = max(guess, min(f.largestFooter.Load()*5/4, size/2, 512<<10))
		if size <= tinyFile {
			return size
		}
	}
	return min(size, guess)
}

func (e *Env) noteFooterSize(size int64) {
	if size > e.largestFooter.Load() {
		e.largestFooter.Store(size)
	}
}
