package source

import (
	"slices"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/format/parquet"
)

// tail is what came before a remote footer in the request for it: often the
// page indexes, and of a small file the very pages that the scan needs.
type tail struct {
	offset int64
	data   []byte
}

func (f *File) tailKey() cache.Key { return f.Key(cache.Footer, -1) }

// lastBytes returns the end of the file, as far as this File has it in hand.
func (f *File) lastBytes() []byte {
	if f.longTail != nil {
		return f.longTail
	}
	return f.Object.Tail
}

// keepTail caches what lies before the footer, given the file's last bytes.
func (f *File) keepTail(last []byte, footerAt int64) {
	if offset := f.Object.Size - int64(len(last)); offset < footerAt && f.Remote() {
		data := slices.Clone(last[:footerAt-offset])
		f.Cache.Put(f.tailKey(), tail{offset, data}, len(data))
	}
}

func (f *File) knownTail() tail {
	if last := f.lastBytes(); len(last) > 0 {
		return tail{f.Object.Size - int64(len(last)), last}
	}
	t, _ := cache.Get[tail](f.Cache, f.tailKey())
	return t
}

// tailSize guesses how much of the file's end holds its footer, so that one read is enough.
func (f *File) tailSize() int64 {
	const tinyFile = 32 << 10
	size := f.Object.Size
	if f.longTail != nil { // it was preloaded, by one who knew the footer's size
		return min(int64(len(f.longTail)), tinyFile)
	}
	guess := max(8<<10, min(size/4096, 256<<10))
	if f.Remote() {
		guess = max(guess, min(f.habits.largestFooter.Load()*5/4, size/2, 512<<10))
		if size <= tinyFile {
			return size
		}
	}
	return min(size, guess)
}

// readLongTail reads the file's end as deep as the files before it were needed,
// if that is more than usual bytes and costs less than a second request would.
// The bytes last as long as the File, and stay out of the cache, which they would flood.
func (f *File) readLongTail(usual int64) error {
	if !f.Remote() || f.longTail != nil {
		return nil
	}
	const margin = 1 + 1.0/64
	size := min(f.Object.Size, int64(margin*float64(f.habits.usualDepth())*float64(f.Object.Size)))
	if size <= usual || size-usual > f.Price().Detour() {
		return nil
	}
	buf := f.spareMemory(size)
	if int64(len(buf)) < size {
		f.Budget.Put(buf)
		return nil
	}
	if err := f.ReadAt(buf, f.Object.Size-size); err != nil {
		f.Budget.Put(buf)
		return err
	}
	f.longTail = buf
	return nil
}

// noteNeeds records how far from the file's end some ranges begin, whether or not they are in hand.
func (f *File) noteNeeds(wanted []parquet.Extent) {
	for _, e := range wanted {
		raise(&f.depth, f.Object.Size-e.Offset)
	}
}

// dropTail frees the long tail when the file's last user is done, and notes how deep the
// file was read. Only a file whose footer had to be fetched tells what later ones will need.
func (f *File) dropTail() {
	if f.fetchedFooter && f.Remote() {
		f.habits.noteDepth(float32(f.depth.Load()) / float32(f.Object.Size))
	}
	f.Budget.Put(f.longTail)
	for _, r := range f.preloaded {
		f.Budget.Put(r.data)
	}
	f.longTail, f.preloaded = nil, nil
}
