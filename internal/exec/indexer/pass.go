package indexer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/storage"
)

// pass is one look at the files and the segments.
type pass struct {
	*Dataset
	snapshot table.Snapshot // nil if the sources cannot be opened
	plan     *table.Plan
	regions  []*region
	// listed are the sources' files, by path. others are those that only segments and sidecars name.
	listed, others []*file
	byPath         map[fileKey]*file
	stored         []*stored
	// places are the folders of segments that the pass may change.
	places []index.Place
	// sighted are the names of the segments and sidecars that the survey saw in any place.
	sighted []string
}

// newPass surveys the sources, and with deep the folders below them. Close the result, whatever the error.
func (d *Dataset) newPass(snapshot table.Snapshot, deep bool) (*pass, error) {
	p := &pass{Dataset: d, snapshot: snapshot, byPath: map[fileKey]*file{}}
	err := p.findRegions()
	if err == nil && snapshot != nil {
		err = p.list()
	}
	if err == nil {
		err = p.survey(deep)
	}
	return p, err
}

func (p *pass) close() {
	for _, s := range p.stored {
		if s.Segment != nil {
			s.Close()
		}
	}
}

// managed reports whether a table's log names the files.
func (p *pass) managed() bool { return p.Home.Table != "" }

// list takes in the snapshot's files.
func (p *pass) list() (err error) {
	if p.plan, err = p.snapshot.Plan(table.Request{}); err != nil {
		return err
	}
	for i, unit := range p.plan.Units {
		for _, each := range unit.Files() {
			r, err := p.regionOf(each)
			if err != nil {
				return err
			}
			key := fileKey{r.realPath(each.Object.Path), p.managed()}
			if p.byPath[key] != nil {
				continue
			}
			f := &file{File: *each, path: key.path, region: r, layout: each.Layout(), unit: i, listed: true, reached: true}
			f.Status = Status{File: storage.Redact(each.Object.Path), State: Missing}
			p.byPath[key], p.listed = f, append(p.listed, f)
		}
	}
	slices.SortFunc(p.listed, func(a, b *file) int { return strings.Compare(a.Status.File, b.Status.File) })
	return nil
}

func (p *pass) statuses() (all []Status) {
	for _, f := range p.listed {
		if !f.passOver {
			all = append(all, f.Status)
		}
	}
	return all
}

// repeat makes passes until one has met no other build, and no file that changed under it.
func (d *Dataset) repeat(do func(*pass) (settled bool, err error)) (statuses []Status, err error) {
	const mostPasses, mostFailures = 50, 8
	done, failures := actions{}, 0
	for i := range mostPasses {
		opened, settled := false, false
		err = d.Look(i > 0, func(snapshot table.Snapshot) error {
			opened = true
			p, err := d.newPass(snapshot, true)
			defer p.close()
			if err == nil {
				settled, err = do(p)
			}
			statuses = p.statuses()
			return err
		})
		done.carryOver(statuses)
		if err != nil && !overtaken(err) {
			failures++
		}
		if err != nil && (!opened || !index.Replaced(err) || failures == mostFailures) {
			return nil, err
		}
		if err == nil && settled {
			break
		}
	}
	return statuses, err
}

// overtaken reports whether an error says that another build or drop has deleted a segment. That one has then made progress.
func overtaken(err error) bool {
	located, ok := errors.AsType[*fault.FileError](err)
	return ok && index.IsIndexFile(located.Path) && index.Replaced(err)
}

// actions has what the passes so far have changed, by file.
type actions map[string]string

// carryOver notes what a pass has changed, and credits it with what earlier passes did to the files that it left as they were.
func (done actions) carryOver(statuses []Status) {
	for i := range statuses {
		s := &statuses[i]
		if s.Action == Built || s.Action == Dropped {
			done[s.File] = s.Action
		}
		s.Action = cmp.Or(done[s.File], s.Action)
	}
}

// width returns how many files to work on side by side: one for each thread, or more if they are remote.
func (p *pass) width(threads int) int {
	if slices.ContainsFunc(p.regions, func(r *region) bool { return source.IsRemote(r.store) }) {
		return min(lookers, p.Env.Waiters())
	}
	return threads
}

// lookers is how many requests for no more than a listing or a version are made at once.
const lookers = 32
