package indexer

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
)

// Other processes can do the reading that a build needs:
//
//	Divide ─► BuildShare, for each share ─► Build
//
// The Build does whatever the shares have left, and deletes what they did twice. So a share
// may be built any number of times, even side by side or after the Build, or not at all.

// Shares are the files that a build has to read, in groups.
type Shares struct {
	// Columns and TextColumns are what to index, also where the user named nothing.
	Columns, TextColumns []string
	Files                int
	Pin                  json.RawMessage
	Parts                [][]table.Part
}

// Divide plans shares for so many processes. It plans none if the index is in this user's own folder, which they cannot reach.
func (d *Dataset) Divide(columns, textColumns []string, processes int) (shares Shares, err error) {
	_, err = d.repeat(func(p *pass) (bool, error) {
		wishes, err := p.resolve(columns, textColumns, false)
		if err == nil {
			err = p.review(false)
		}
		if err == nil && len(wishes) == 0 {
			err = p.reviewOthers()
			wishes = p.indexedBefore()
		}
		shares = Shares{}
		if err != nil || len(wishes) == 0 {
			return true, err
		}
		for _, w := range wishes {
			if w.kind == index.Values {
				shares.Columns = append(shares.Columns, w.name)
			} else {
				shares.TextColumns = append(shares.TextColumns, w.name)
			}
		}
		unread, err := p.unread(wishes)
		if err != nil || len(unread) == 0 {
			return true, err
		}
		if shares.Pin, err = p.plan.Pin(); err != nil {
			return true, err
		}
		shares.Files = len(unread)
		shares.Parts, err = p.divide(unread, processes)
		return true, err
	})
	return shares, err
}

// unread returns the listed files that lack some of the wishes, with their recipes. The rest get no recipe, so that no job takes them in.
func (p *pass) unread(wishes []wish) ([]*file, error) {
	p.others = nil
	files, err := p.chooseRecipes(func(f *file) ([]wish, bool) {
		return slices.Concat(wishes, f.had()), f.region.target.Site != index.Cached
	}, nil)
	for _, f := range files {
		if f.source != nil && !f.recipe.changes {
			f.recipe = nil
		}
	}
	return slices.DeleteFunc(files, func(f *file) bool { return f.recipe == nil }), err
}

// divide cuts the line of the files' units at even intervals. A merge's files are one unit, and so stay together.
func (p *pass) divide(files []*file, processes int) (shares [][]table.Part, err error) {
	var units []int
	var total int64
	sizes := map[int]int64{}
	for _, f := range files {
		if sizes[f.unit] == 0 {
			units = append(units, f.unit)
		}
		size := max(f.member.Rows, segmentRows/segmentFiles)
		sizes[f.unit], total = sizes[f.unit]+size, total+size
	}
	count, before, current := shareCount(total, processes), int64(0), int64(-1)
	for _, unit := range units {
		var part table.Part
		if part.Ticket, err = p.plan.Ticket(unit); err != nil {
			return nil, err
		}
		_, part.Computed = p.plan.Units[unit].(*table.Computed)
		if at := (before + sizes[unit]/2) * count / total; at != current {
			shares, current = append(shares, nil), at
		}
		shares[len(shares)-1], before = append(shares[len(shares)-1], part), before+sizes[unit]
	}
	return shares, nil
}

// shareCount keeps down what the last Build has to merge, which it does alone. Rows that fit one segment
// are shared out finely, and merged. Any more make shares that each fill over half a segment, and stay as they are.
func shareCount(rows int64, processes int) int64 {
	const mostMerged = 64
	width := int64(max(processes, 1))
	if rows <= segmentRows {
		return min(width, mostMerged)
	}
	each := min(max(rows/width, segmentRows*5/8), segmentRows*7/8)
	return (rows + each - 1) / each
}

// BuildShare writes segments for the files that Look gives, which are some of the sources'. It deletes and merges nothing.
func (d *Dataset) BuildShare(columns, textColumns []string) (err error) {
	for _, again := range []bool{false, true} {
		err = d.Look(again, func(snapshot table.Snapshot) error {
			p, err := d.newPass(snapshot, false)
			defer p.close()
			if err != nil {
				return err
			}
			return p.buildShare(columns, textColumns)
		})
		if !index.Replaced(err) {
			return err
		}
	}
	// Its files are pinned, so one that has changed would fail every attempt.
	d.Env.WarnOnce(err.Error(), "a share of the files is left to the end of the build: %v", err)
	return nil
}

func (p *pass) buildShare(columns, textColumns []string) error {
	wishes, err := p.resolve(columns, textColumns, false)
	if err == nil {
		err = p.review(false)
	}
	if err != nil {
		return err
	}
	files, err := p.unread(wishes)
	if err != nil {
		return err
	}
	jobs, err := p.arrange(files)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		j.forOthers = true
	}
	return p.run(jobs)
}
