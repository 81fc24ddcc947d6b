package indexer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
)

// usualMemory is what a thread takes for sorting when there is no limit. More would not make it faster.
const usualMemory = 64 << 20

// job writes one segment. It takes from old segments whatever they have, and reads only the rest from the files.
type job struct {
	*pass
	place   index.Place
	managed bool
	files   []*file
	// forOthers says that the segment would be of no use in this user's own folder.
	forOthers bool

	threads, memory int // memory is for each thread
	tally           *tally
	members         []*index.Member
	sections        []*section
	// name is the segment's, once it is written.
	name string
}

// listed counts the job's files that are among the sources'.
func (j *job) listed() (count int) {
	for _, f := range j.files {
		if f.listed {
			count++
		}
	}
	return count
}

// run does the jobs, and shares the threads and the memory among them.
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

// enrol makes a member of each file, and fails if one cannot be indexed.
func (j *job) enrol() error {
	for _, f := range j.files {
		m := *f.member
		m.Name = strings.TrimPrefix(f.path, j.place.Data)
		switch {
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

// outline returns the outline of the file whose name comes first. An old segment's may hold the metadata of a file that is gone.
func (j *job) outline() ([]byte, error) {
	first := slices.Index(j.members, slices.MinFunc(j.members, index.ByName))
	f := j.files[first]
	if f.source != nil && f.source.in.Outlines(f.source.member) {
		return f.source.in.Outline, nil
	}
	data, err := j.open(first)
	if err != nil && !f.listed { // its schema is all that scans need
		return f.source.in.Outline, nil
	}
	if err != nil {
		return nil, err
	}
	return data.Footer.Outline(), data.Release()
}
