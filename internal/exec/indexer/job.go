package indexer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// usualMemory is what a thread takes for sorting when there is no limit. More would not make it faster.
const usualMemory = 64 << 20

// job writes one segment. It takes from old segments whatever they have, and reads only the rest from the files.
type job struct {
	*pass
	place   index.Place
	managed bool
	files   []*file

	threads, memory int // memory is for each thread
	tally           *tally
	members         []*index.Member
	sections        []*section
	// name is the segment's, once it is written.
	name string
}

func (j *job) listed() int {
	return lists.Sum(j.files, func(f *file) int { return map[bool]int{true: 1}[f.listed] })
}

func (p *pass) run(jobs []*job) error {
	// Half the limit is left for pages and for buffers of output.
	threads, memory := p.Env.Threads, int64(usualMemory)
	if limit := p.Env.Budget.Limit(); limit > 0 {
		threads = int(min(int64(threads), max(1, limit/(32<<20))))
		memory = min(memory, limit/2/int64(threads))
	}
	tally, width := p.newTally(jobs), max(1, min(threads, len(jobs)))
	return p.Env.EachOn(width, len(jobs), func(i int) error {
		j := jobs[i]
		j.threads, j.memory, j.tally = threads/width, int(memory), tally
		return j.write()
	})
}

func (j *job) write() error {
	if err := j.enrol(); err != nil {
		return err
	}
	layouts := index.NewDraft(index.Design{Subject: index.Subject{Kind: index.Pages}})
	defer layouts.Close()
	for i := range j.files[0].recipe.parts {
		j.sections = append(j.sections, j.newSection(i))
		defer j.sections[i].close()
	}
	if err := j.gather(layouts); err != nil {
		return err
	}
	contents := index.Contents{Managed: j.managed, Shape: j.files[0].shape, Members: j.members, Parts: make([]index.Part, len(j.sections))}
	const memberSize = 80
	overhead := layouts.Size() + memberSize*int64(len(j.files))
	err := j.Env.EachOn(j.threads, len(j.sections), func(i int) (err error) {
		contents.Parts[i], err = j.sections[i].finish(overhead)
		return err
	})
	if err == nil {
		contents.Outline, err = j.outline()
	}
	if err != nil {
		return err
	}
	contents.Parts = append(contents.Parts, layouts.Part())
	return j.publish(&contents)
}

// enrol makes the members.
func (j *job) enrol() error {
	for _, f := range j.files {
		m := *f.member
		switch m.Name, _ = strings.CutPrefix(f.path, j.place.Data); {
		case m.Rows > index.MostRows:
			return fault.InFile(fault.Unsupported("indexing a file of more than %d rows", int64(index.MostRows)), f.Status.File)
		case m.Stamp == "" && !j.managed:
			return fault.InFile(errors.New("it has no ETag or settled time of modification to bind an index to; if it was just written, try again"), f.Status.File)
		case j.place.Store == nil:
			return fault.New(fault.ErrInvalid, "there is no place for the index of %s; name a folder for it with %v", f.Status.File, option.IndexDir)
		}
		j.members = append(j.members, &m)
	}
	return nil
}

// open loads a file's footer, and fails unless the file is as its member says.
func (j *job) open(i int) (*source.File, error) {
	f := j.files[i]
	entry := f.File
	entry.Standing = table.Required
	data, _, err := entry.Open(j.Env)
	if err == nil && data.Footer.Hash() != j.members[i].FooterHash {
		return nil, cmp.Or(data.Release(), fault.InFile(fault.ErrChanged, f.path))
	}
	return data, err
}

// outline returns that of the file whose name comes first. An old segment's may hold the metadata of a file that is gone.
func (j *job) outline() ([]byte, error) {
	first := slices.Index(j.members, slices.MinFunc(j.members, index.ByName))
	f := j.files[first]
	if f.source != nil && f.source.in.Outlines(f.source.member) {
		return f.source.in.Outline, nil
	}
	data, err := j.open(first)
	if err != nil && !f.listed { // its schema is all that scans need
		return f.source.in.Outline, nil
	} else if err != nil {
		return nil, err
	}
	return data.Footer.Outline(), data.Release()
}

// publish stores the segment. If the folder beside the data is forbidden, it goes to the user's own.
func (j *job) publish(contents *index.Contents) error {
	j.name = fmt.Sprintf("%012x-%s%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:16]), index.Extension)
	guard := j.files[0].protection
	err := guard.put(j.Env.Ctx, j.place, j.place.Path+"/"+j.name, contents.Write, j.checkInputs)
	if caches, exists := j.Home.Shared(); isForbidden(err) && j.place.Site == index.Beside && exists && !slices.ContainsFunc(j.stored, j.isIn) {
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

// checkInputs is the last word before a segment is stored.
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
		if f.describe(segment, roster.Members[i]); f.source == nil {
			f.Action = Built
		}
	}
	return err
}
