package iceberg

import (
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// sift returns the data files that an index leaves, and what it knows of each if it was searched.
func (p *planner) sift(entries []*entry) (left []*entry, hits []*plan.Hit, err error) {
	if p.Sieve == nil {
		return entries, nil, nil
	}
	for i, e := range entries { // deletes only take rows away, so a file's spec is all that binding needs
		if i == 0 || e.Partition.Spec != entries[i-1].Partition.Spec {
			if _, err := p.projection(e.Partition.Spec); err != nil {
				return nil, nil, err
			}
		}
	}
	kept, searched := p.Sieve.Sift(table.Candidates{
		Store: p.file.Store, Count: len(entries), List: func() []index.Listed { return lists.Map(entries, p.listed) },
		Manner: func(i int) table.Manner {
			return table.Manner{Layout: &p.projections[entries[i].Partition.Spec].layout}
		},
	})
	if !searched {
		return entries, nil, nil
	}
	return lists.Map(kept, func(k table.Kept) *entry { return entries[k.At] }), lists.Map(kept, func(k table.Kept) *plan.Hit { return k.Hit }), nil
}

// listed names a file. One that cannot be found gets no name, and the scan says why.
func (p *planner) listed(e *entry) index.Listed {
	if rest, moved := within(p.paths.location, plainPath(e.Path)); moved && p.paths.root != "" {
		return index.Listed{Path: rest[1:], Size: e.Size, InTable: true}
	}
	at, _ := p.paths.locate(e.Path)
	return index.Listed{Path: at.Path, Size: e.Size}
}
