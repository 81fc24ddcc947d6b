package indexer

import (
	"encoding/json"
	"slices"

	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
)

// Shares divide the reading that a build needs among other processes. Each calls BuildShare, and a Build then finishes the work.
type Shares struct {
	Columns, TextColumns []string
	Pin                  json.RawMessage
	Parts                [][]table.Part
}

// Divide plans about so many shares of the files that have no index yet. It plans none if the index is in this user's own folder.
func (d *Dataset) Divide(columns, textColumns []string, count int) (shares Shares, err error) {
	_, err = d.repeat(func(p *pass) (bool, error) {
		wishes, err := p.prepareBuild(columns, textColumns)
		if err != nil {
			return false, err
		}
		shares = Shares{}
		for _, w := range wishes {
			if w.kind == index.Values {
				shares.Columns = append(shares.Columns, w.name)
			} else {
				shares.TextColumns = append(shares.TextColumns, w.name)
			}
		}
		if shares.Pin, err = p.plan.Pin(); err != nil {
			return false, err
		}
		return true, p.divide(&shares, wishes, count)
	})
	return shares, err
}

func (p *pass) divide(shares *Shares, wishes []wish, count int) error {
	if _, err := p.chooseRecipes(func(*file) ([]wish, bool) { return wishes, true }, nil); err != nil {
		return err
	}
	unread := slices.DeleteFunc(slices.Clone(p.listed), func(f *file) bool {
		return f.passOver || f.source != nil && !f.recipe.changes || f.region.target.Site == index.Cached
	})
	each, size, taken := min(segmentRows, sizeOf(unread)/int64(max(count, 1))+1), int64(0), map[int]bool{}
	for i, f := range unread {
		if !taken[f.unit] {
			ticket, err := p.plan.Ticket(f.unit)
			if err != nil {
				return err
			}
			if shares.Parts == nil || size >= each {
				shares.Parts, size = append(shares.Parts, nil), 0
			}
			_, computed := p.plan.Units[f.unit].(*table.Computed)
			last := &shares.Parts[len(shares.Parts)-1]
			*last, taken[f.unit] = append(*last, table.Part{Ticket: ticket, Computed: computed}), true
		}
		size += sizeOf(unread[i : i+1])
	}
	return nil
}

// BuildShare writes segments for the files that Look gives, which are some of the sources'. It deletes and merges nothing.
func (d *Dataset) BuildShare(columns, textColumns []string) error {
	return d.Look(false, func(snapshot table.Snapshot) error {
		p, err := d.newPass(snapshot, false)
		defer p.close()
		if err != nil {
			return err
		}
		wishes, err := p.resolve(columns, textColumns)
		if err == nil {
			err = p.review(false)
		}
		if err != nil {
			return err
		}
		p.others = nil
		indexed, err := p.chooseRecipes(func(f *file) ([]wish, bool) { return slices.Concat(wishes, f.had()), true }, nil)
		if err != nil {
			return err
		}
		// A task that is run again finds its own segment.
		indexed = slices.DeleteFunc(indexed, func(f *file) bool { return f.source != nil && !f.recipe.changes })
		jobs, err := p.arrange(indexed)
		if err != nil {
			return err
		}
		return p.run(jobs)
	})
}
