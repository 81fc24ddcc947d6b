package delta

import (
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// hitKey names a file by its action.
type hitKey struct {
	part   *part
	action int32
}

func (r *run) files() int {
	return lists.Sum(r.stretches, func(s stretch) int { return int(s.end - s.first) })
}

// keep adds a file, which follows those that the run has.
func (r *run) keep(f liveFile) {
	if last := len(r.stretches) - 1; last >= 0 && r.stretches[last].end == f.action && r.stretches[last].partition == f.partition {
		r.stretches[last].end++
	} else {
		r.stretches = append(r.stretches, stretch{f.action, f.action + 1, f.partition})
	}
}

// sift narrows the runs to the files that an index leaves.
func (p *planner) sift(runs []choice) {
	count := lists.Sum(runs, func(c choice) int { return c.files() })
	kept, searched := p.Sieve.Sift(table.Candidates{
		Store: p.table.root.Store, Count: count, List: func() []index.Listed { return p.listed(runs, count) },
		Manner: func(int) table.Manner { return table.Manner{Layout: &p.schema.layout} },
	})
	if !searched {
		return
	}
	p.hits = make(map[hitKey]*plan.Hit, len(kept))
	at := 0
	for i := range runs {
		r, all := &runs[i], runs[i].stretches
		r.stretches, r.located = nil, true
		for _, files := range all {
			for end := at + int(files.end-files.first); len(kept) > 0 && kept[0].At < end; kept = kept[1:] {
				action := files.first + int32(kept[0].At-at)
				r.keep(liveFile{action, files.partition})
				p.hits[hitKey{r.part, action}], r.located = kept[0].Hit, r.located && kept[0].Hit != nil
			}
			at += int(files.end - files.first)
		}
	}
}

// listed names the runs' files. One that cannot be found gets no name, and the scan says why.
func (p *planner) listed(runs []choice, count int) []index.Listed {
	all := make([]index.Listed, 0, count)
	for _, r := range runs {
		for _, files := range r.stretches {
			for i := files.first; i < files.end; i++ {
				a, _ := r.action(int(i))
				f := index.Listed{Path: a.path.rest, Size: a.size, InTable: a.path.scheme == ""}
				if !f.InTable {
					at, _ := p.locate(p.table.root, a.path)
					f.Path = at.Path
				}
				all = append(all, f)
			}
		}
	}
	return all
}
