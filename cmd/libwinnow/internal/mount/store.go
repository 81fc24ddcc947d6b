package mount

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

// Store is one filesystem. It counts as remote, since even a nearby one takes two changes of thread for a request.
type Store struct {
	queue *Queue
	lease int64
	remote.Meter
}

// NewStore returns the store of the filesystem that Python has lent under a number.
func NewStore(queue *Queue, lease int64) *Store { return &Store{queue: queue, lease: lease} }

func (s *Store) entries(ctx context.Context, task Task, path string) (entries []Entry, err error) {
	err = s.queue.ask(ctx, Job{Task: task, Lease: s.lease, Path: path}, func(a Answer) error {
		entries = a.Entries
		return nil
	})
	return entries, err
}

// Stat implements storage.Store. It fetches no tail, which would need a second look to be pinned.
func (s *Store) Stat(ctx context.Context, path string, _ int) (storage.Object, error) {
	start := time.Now()
	entries, err := s.entries(ctx, Stat, path)
	if err != nil {
		return storage.Object{}, err
	}
	found := entries[0]
	if found.Dir {
		path = strings.TrimRight(path, "/")
	} else if found.Modified != 0 { // a file object has no time, and knows its size without a request
		s.Observe(time.Since(start), 0)
	}
	return found.object(path), nil
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, dir string) ([]storage.Object, error) {
	entries, err := s.entries(ctx, List, dir)
	objects := make([]storage.Object, len(entries))
	for i, entry := range entries {
		objects[i] = entry.object(strings.TrimRight(dir, "/") + "/" + entry.Name)
	}
	return objects, err
}

// Stamp returns what lasts of a file's version from one process to the next, for indexes.
func (s *Store) Stamp(obj storage.Object) string {
	pin := remote.ParseVersion(obj.Version)
	if pin.ETag != "" || pin.Modified == "0" {
		return pin.ETag
	}
	return pin.Modified
}

// Open implements storage.Store.
func (s *Store) Open(_ context.Context, obj storage.Object) (storage.File, error) {
	obj.Tail = nil
	return &file{store: s, object: obj, number: s.queue.numbers.Add(1)}, nil
}

// A file is pinned by a look after each read, since a filesystem has no conditional reads.
type file struct {
	store  *Store
	object storage.Object
	number int64

	mu   sync.Mutex
	next *look // the look that has not begun, which serves all reads that end before it does
	turn sync.Mutex
}

type look struct {
	once sync.Once
	err  error
}

func (f *file) ReadAt(ctx context.Context, p []byte, offset int64) error {
	start := time.Now()
	job := Job{Task: Read, Lease: f.store.lease, File: f.number, Offset: offset, Length: int64(len(p)), Path: f.object.Path}
	err := f.store.queue.ask(ctx, job, func(a Answer) error {
		if copy(p, a.Data) < len(p) {
			return fault.ErrChanged
		}
		return nil
	})
	if err == nil {
		f.store.Observe(time.Since(start), len(p))
	}
	// A change also explains a failure, such as that of a range beyond the file's new end.
	if unconfirmed := f.confirm(ctx); err == nil || errors.Is(unconfirmed, fault.ErrChanged) {
		return unconfirmed
	}
	return err
}

// confirm fails unless the file, at some time after the call began, was still the version that was opened.
func (f *file) confirm(ctx context.Context) error {
	f.mu.Lock()
	if f.next == nil {
		f.next = new(look)
	}
	l := f.next
	f.mu.Unlock()
	l.once.Do(func() {
		f.turn.Lock()
		defer f.turn.Unlock()
		f.mu.Lock()
		f.next = nil
		f.mu.Unlock()
		now, err := f.store.entries(ctx, Stat, f.object.Path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !now[0].fits(f.object) {
			err = fault.ErrChanged
		}
		l.err = err
	})
	return l.err
}

func (f *file) Close() error {
	f.store.queue.Post(Job{Task: CloseFile, Lease: f.store.lease, File: f.number})
	return nil
}
