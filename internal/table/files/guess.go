package files

import (
	"math"
	"time"

	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// remoteFile is the last version seen of a source that is one remote file.
type remoteFile struct {
	storage.Object
	// changing: the last two looks differed, so reading ahead would likely be wasted.
	changing bool
}

func (t *Table) noteRemoteFile(store storage.Store, obj storage.Object) {
	if _, remote := store.(storage.Remote); remote {
		obj.Tail = nil
		t.mu.Lock()
		defer t.mu.Unlock()
		t.remoteFile = remoteFile{obj, t.remoteFile.Version != "" && t.remoteFile.Version != obj.Version}
	}
}

// Guess implements table.Guesser.
func (t *Table) Guess() table.Table {
	t.mu.Lock()
	defer t.mu.Unlock()
	fresh := t.listings != nil && time.Since(t.listings.since) <= t.opts.MaxStaleness
	if fresh || t.remoteFile.Version == "" || t.remoteFile.changing {
		return nil
	}
	return &guess{t.remoteFile.Object, &Table{
		sources:  t.sources,
		opts:     Options{MaxStaleness: math.MaxInt64},
		listings: &listings{since: time.Now(), objects: map[string]storage.Object{t.sources[0].Path: t.remoteFile.Object}},
	}}
}

type guess struct {
	object storage.Object
	table.Table
}

// Confirm implements table.Guesser.
func (t *Table) Confirm(env *table.Env, guessed table.Table) (bool, error) {
	s := &snapshot{table: t, env: env, listings: t.currentListings()}
	if err := s.findRoots(); err != nil {
		t.Forget()
		return false, err
	}
	now, then := s.roots[0], guessed.(*guess).object
	t.noteRemoteFile(now.store, now.Object)
	return now.Version == then.Version && now.Size == then.Size, nil
}
