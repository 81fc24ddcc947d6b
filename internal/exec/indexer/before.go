package indexer

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/schema"
)

// had returns the columns of a file's records, other than its source.
func (f *file) had() (wishes []wish) {
	for _, each := range f.records {
		if each.in.sidecar {
			wishes = append(wishes, each.in.wishes...)
		} else if each != f.source {
			wishes = append(wishes, wishesOf(each.in.Sections)...)
		}
	}
	return wishes
}

// indexedBefore returns the table's columns that are indexed in any file of the sources, even one that is gone.
func (p *pass) indexedBefore() (wishes []wish) {
	for _, s := range p.stored {
		if s.hasFile(func(f *file) bool { return f.reached || f.passOver && f.region.mayHold(f.path) }) {
			wishes = append(wishes, s.wishes...)
			if s.Segment != nil {
				wishes = append(wishes, p.asNowNamed(s)...)
			}
		}
	}
	return slices.DeleteFunc(distinct(wishes), func(w wish) bool {
		_, err := p.meaningOf(w)
		if err != nil {
			p.Env.WarnOnce(w.name, "new files get no index of %s: %v", w.name, err)
		}
		return err != nil
	})
}

// asNowNamed returns what a segment indexes, and follows the columns that its table has renamed.
func (p *pass) asNowNamed(s *stored) []wish {
	wishes := wishesOf(s.Sections)
	f := lists.Find(s.files, func(f *file) bool { return f.listed && f.layout != nil })
	if f == nil {
		return wishes
	}
	renamed, err := s.Schema(p.Env.SchemaOptions)
	if err == nil {
		renamed, err = f.layout.Rename(renamed)
	}
	for i := 0; i < len(wishes) && err == nil; i++ { // the recipe says why not
		if path := pathTo(s.Sections[i].Leaf, renamed.Fields, schema.Names(renamed.Fields)); path != nil && s.Sections[i].Expression == "" {
			wishes[i].name = filter.Column{Path: path}.String()
		}
	}
	return wishes
}

// pathTo is the reverse of leafOf. It returns nil if none of some fields has the leaf.
func pathTo(leaf int, fields []*schema.Field, names []string) []string {
	for i, f := range fields {
		entries := false
		for ; f.Shape == schema.List; f = f.Children[0] {
			entries = f.Arrow.Type.ID() == arrow.MAP
		}
		inner := schema.Names(f.Children)
		if entries {
			inner = entryNames
		}
		if f.Shape == schema.Primitive && f.Leaf.Index == leaf {
			return names[i : i+1]
		} else if rest := pathTo(leaf, f.Children, inner); rest != nil {
			return slices.Concat(names[i:i+1], rest)
		}
	}
	return nil
}

// storedName returns how the index spells a name that the table may no longer have, or "".
func (p *pass) storedName(name string) string {
	if operand, _, err := (filter.Parser{}).ParseColumn(name); err == nil {
		name = operand.String()
	}
	for _, s := range p.stored {
		for i := 0; s.Segment != nil && i < len(s.Sections); i++ {
			if strings.EqualFold(s.Sections[i].Name, name) {
				return s.Sections[i].Name
			}
		}
	}
	return ""
}
