package indexer

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// publish stores the segment. If the folder beside the data is forbidden, it goes to the user's own.
func (j *job) publish(contents *index.Contents) error {
	j.name = fmt.Sprintf("%012x-%s%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:16]), index.Extension)
	guard := j.files[0].protection
	err := guard.put(j.Env.Ctx, j.place, j.place.Path+"/"+j.name, contents.Write, j.checkInputs)
	if caches, exists := j.Home.Shared(); isForbidden(err) && j.place.Site == index.Beside && exists && !j.forOthers && !slices.ContainsFunc(j.stored, j.isIn) {
		j.place = caches.For(j.place.Data)
		if guard, err = protectionFor(j.Env.Ctx, j.place, j.files[0]); err == nil {
			err = guard.put(j.Env.Ctx, j.place, j.place.Path+"/"+j.name, contents.Write, j.checkInputs)
		}
	}
	if err == nil {
		err = j.describeFiles()
	}
	if err != nil {
		return fault.InFile(err, storage.Redact(j.place.Path))
	}
	if j.place.Site == index.Cached {
		j.Env.WarnOnce(j.place.Path, "nothing can be written beside %s, so its index is in %s, for this user alone; %v names a folder to share", j.place.Data, j.place.Path, option.IndexDir)
	}
	j.tally.advance(0, j.listed())
	return nil
}

func (j *job) isIn(s *stored) bool { return s.place == j.place }

// checkInputs may refuse a segment just before it is stored.
func (j *job) checkInputs() error { return cmp.Or(j.checkSegments(), j.checkFiles()) }

// checkSegments fails if an old segment of the files has gone meanwhile, since a drop may have taken out columns that the new one would bring back.
func (j *job) checkSegments() error {
	checked := map[*stored]bool{}
	for _, f := range j.files {
		for _, r := range f.records {
			if s := r.in; !s.sidecar && !checked[s] {
				checked[s] = true
				if _, err := s.place.Store.Stat(j.Env.Ctx, s.object.Path, 0); err != nil {
					return fault.InFile(err, s.name())
				}
			}
		}
	}
	return nil
}

// checkFiles fails if a local file was deleted, replaced or given another mode meanwhile, since it must not leave its values behind.
func (j *job) checkFiles() error {
	for _, f := range j.files {
		if f.Store == storage.Local && f.Object.Version != "" {
			if now, _ := f.Store.Stat(j.Env.Ctx, f.Object.Path, 0); now.Version != f.Object.Version {
				return fault.InFile(fault.ErrChanged, f.path)
			}
		}
	}
	return nil
}

// describeFiles gives the files their status from the segment as it was stored.
func (j *job) describeFiles() error {
	obj, err := j.place.Store.Stat(j.Env.Ctx, j.place.Path+"/"+j.name, 0)
	if err != nil {
		return err
	}
	segment, err := index.Open(&j.Env.Env, j.place.Store, obj)
	if err != nil {
		return err
	}
	defer segment.Close()
	roster, err := segment.Roster()
	for i := 0; i < len(j.files) && err == nil; i++ {
		f := j.files[i]
		f.State, f.Reason = Valid, ""
		f.describe(segment, roster.Members[i])
		if f.source == nil { // a later job may fail, and the next pass then finds this file up to date
			f.Action = Built
		}
	}
	return err
}
