package indexer

import (
	"errors"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
)

// part is a section that a segment is to have. Unless it comes from another segment, it says how to read its keys.
type part struct {
	index.Design
	leaf   *parquet.Leaf
	keying *predicate.Keying
}

// replaces reports whether two parts are of one column or expression, so that a segment has only one of them.
func (p *part) replaces(other part) bool {
	if p.Expression != "" {
		return p.Kind == other.Kind && (p.Expression == other.Expression || p.Name == other.Name)
	}
	return p.Kind == other.Kind && p.Leaf == other.Leaf && other.Expression == ""
}

// leaves returns the stored columns that the part is made of.
func (p *part) leaves() (all []*parquet.Leaf) {
	if p.keying == nil {
		return []*parquet.Leaf{p.leaf}
	}
	for _, f := range p.keying.Fields {
		all = f.Leaves(all)
	}
	return all
}

// partFor returns what a wish comes to in the files of one schema. It reports false if they lack the column.
func (p *pass) partFor(w wish, view *schema.View) (_ part, stored bool, err error) {
	m, err := meaningOf(w, view.Table, p.Filter)
	if err != nil { // a column that was indexed once may have gone from the table
		return part{}, false, nil
	}
	made := part{Design: index.Design{Name: w.name}}
	var identity string
	if m.expression != nil {
		made.keying, err = p.Filter.NewKeying(view, m.expression)
		if errors.Is(err, fault.ErrSchema) { // the table casts the files' column, or it holds only nulls
			return part{}, false, nil
		} else if made.keying == nil {
			return part{}, false, err
		}
		made.leaf, identity = made.keying.Leaf, made.keying.Identity
	} else {
		// An index is of the file's own type, whatever the table's.
		f, err := (&schema.View{Table: view.File, File: view.File, Path: view.Path}).Find(schema.Names(m.trail))
		if _, misnamed := errors.AsType[*schema.NameError](err); err != nil && !misnamed {
			return part{}, false, err
		} else if err == nil {
			f, _ = leafOf(f, m.inner, "")
		}
		if f == nil || f.Leaf == nil || f.Virtual() {
			return part{}, false, nil
		}
		made.leaf, made.Repeated = f.Leaf, f.Leaf.MaxRep > 0
	}
	made.Subject = index.SubjectOf(w.kind, made.leaf, identity)
	return made, index.Indexable(made.leaf, w.kind), nil
}
