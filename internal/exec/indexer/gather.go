package indexer

import (
	"cmp"
	"sync"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
)

// gatherShare is the part of a job's time that goes to reading keys, for its progress.
const gatherShare = 0.6

// stretch is a job's files from first up to end, which all come from one old segment or from none.
type stretch struct{ first, end int }

func (j *job) sourceOf(i int) *stored {
	if r := j.files[i].source; r != nil {
		return r.in
	}
	return nil
}

// stretches divides the files wherever their source changes.
func (j *job) stretches() (all []stretch) {
	for i := range j.files {
		if i == 0 || j.sourceOf(i) != j.sourceOf(i-1) {
			all = append(all, stretch{i, i})
		}
		all[len(all)-1].end++
	}
	return all
}

// cut divides a stretch into at most so many, of about one size.
func (j *job) cut(whole stretch, count int) (parts []stretch) {
	each, size := sizeOf(j.files[whole.first:whole.end])/int64(count)+1, int64(0)
	for i := whole.first; i < whole.end; i++ {
		if parts == nil || size >= each {
			parts, size = append(parts, stretch{i, i}), 0
		}
		parts[len(parts)-1].end, size = i+1, size+sizeOf(j.files[i:i+1])
	}
	return parts
}

// gather sorts the keys of every section into runs, and adds each file's page locations.
func (j *job) gather(layouts *index.Draft) error {
	g := &gathering{job: j, layouts: layouts}
	var tasks []func() error
	for _, files := range j.stretches() {
		old := j.sourceOf(files.first)
		var unread []*section
		for _, s := range j.sections {
			if in := s.in(old); in == nil {
				unread = append(unread, s)
			} else {
				tasks = append(tasks, func() error { return fault.InFile(s.takeOver(old, in, files), old.name()) })
			}
		}
		if old != nil {
			tasks = append(tasks, func() error { return fault.InFile(g.copyLayouts(old, files), old.name()) })
		}
		if old == nil || unread != nil {
			for _, part := range j.cut(files, j.threads) {
				tasks = append(tasks, func() error { return g.read(part, unread) })
			}
		}
	}
	return j.Env.EachOn(j.threads, len(tasks), func(i int) error { return tasks[i]() })
}

// gathering is a job while it reads.
type gathering struct {
	*job
	mu      sync.Mutex // guards layouts
	layouts *index.Draft
}

func (g *gathering) copyLayouts(old *stored, files stretch) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := files.first; i < files.end && err == nil; i++ {
		g.members[i].Pages, err = g.layouts.CopyLayout(old.Segment, g.files[i].source.member)
	}
	return err
}

// read sorts some sections' keys from the files themselves.
func (g *gathering) read(files stretch, sections []*section) error {
	const leastMemory, roomyRow = 64 << 10, 256
	rows := lists.Sum(g.members[files.first:files.end], func(m *index.Member) int64 { return m.Rows })
	each := int(min(int64(g.memory/max(1, len(sections))), leastMemory+roomyRow*rows))
	if err := g.Env.Budget.TakeLasting(g.Env.Ctx, int64(each*len(sections))); err != nil {
		return err
	}
	defer g.Env.Budget.GiveLasting(int64(each * len(sections)))
	collectors := lists.Map(sections, func(s *section) *collector { return s.newCollector(files.first, rows, each) })
	for first, ahead := files.first, g.width(1); first < files.end; first += ahead {
		if err := g.readFiles(stretch{first, min(first+ahead, files.end)}, collectors); err != nil {
			return err
		}
	}
	for _, c := range collectors {
		if err := c.drain(); err != nil {
			return err
		}
	}
	return nil
}

// readFiles opens some files side by side, since a remote one is mostly waiting, and then takes their keys in order.
func (g *gathering) readFiles(files stretch, collectors []*collector) error {
	opened := make([]*source.File, files.end-files.first)
	err := g.Env.EachOn(len(opened), len(opened), func(i int) (err error) {
		if opened[i], err = g.open(files.first + i); err != nil {
			return err
		}
		return fault.InFile(g.prepare(files.first+i, opened[i]), opened[i].Name())
	})
	for i, data := range opened {
		if err == nil {
			err = fault.InFile(g.readKeys(files.first+i, data, collectors), data.Name())
		}
		if data != nil {
			err = cmp.Or(err, data.Release())
		}
	}
	return err
}

func (g *gathering) readKeys(i int, data *source.File, collectors []*collector) error {
	for _, c := range collectors {
		part := &g.files[i].recipe.parts[c.number]
		if err := c.readFile(i, data, part); err != nil {
			return err
		}
		for _, leaf := range part.leaves() {
			if err := g.members[i].AddDigest(data, leaf.Index); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare fetches a small remote file whole, and records the page locations of a new file that is larger.
func (g *gathering) prepare(i int, data *source.File) error {
	small := data.Object.Size <= index.WholeFile
	if small && data.Remote() {
		return data.PreloadAll()
	} else if small || g.files[i].source != nil {
		return nil
	}
	placed, err := placePages(data)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members[i].Pages, err = g.layouts.WriteLayout(data.Footer.GroupRows, placed)
	return err
}
