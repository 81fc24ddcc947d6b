package indexer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
)

// recipe is the sections that some files are to have.
type recipe struct {
	parts []part
	// key is equal for recipes whose files can share a segment.
	key string
	// changes says that the parts are not just the sections that the files have now.
	changes bool
}

// recipeKey is what a recipe depends on.
type recipeKey struct {
	source *stored
	shape  uint64
	layout *table.Layout
	wishes string
}

// kitchen makes recipes, once for all the files that are alike.
type kitchen struct {
	*pass
	known map[recipeKey]*recipe
	// unwanted are taken out of the recipes of listed files.
	unwanted []wish
}

// chooseRecipes gives a recipe to each file that is to have an index, and returns those files. Its arguments are as for change.
func (p *pass) chooseRecipes(wishesFor func(*file) ([]wish, bool), unwanted []wish) (indexed []*file, err error) {
	k := &kitchen{pass: p, known: map[recipeKey]*recipe{}, unwanted: unwanted}
	for _, f := range slices.Concat(p.listed, p.others) {
		wishes, wanted := []wish(nil), f.source != nil
		if f.listed {
			wishes, wanted = wishesFor(f)
		}
		if !wanted || f.passOver {
			continue
		}
		if f.recipe, err = k.recipeFor(f, distinct(wishes)); err != nil {
			return nil, err
		}
		// A build also records the files that lack every column, which spares scans opening them.
		if f.listed && unwanted != nil && len(f.recipe.parts) == 0 {
			f.recipe = nil
		} else {
			indexed = append(indexed, f)
		}
	}
	return indexed, nil
}

// recipeFor returns the sections that a file's source has, with those of some wishes and without the unwanted.
func (k *kitchen) recipeFor(f *file, wishes []wish) (*recipe, error) {
	key := recipeKey{shape: f.shape, layout: f.layout}
	if f.source != nil {
		key.source = f.source.in
	}
	if f.listed {
		key.wishes = fmt.Sprintf("%#v", wishes)
	}
	if k.known[key] != nil {
		return k.known[key], nil
	}
	var had []part
	if f.source != nil {
		had = lists.Map(f.source.in.Sections, func(s *index.Section) part { return part{Design: s.Design} })
	}
	r := &recipe{parts: slices.Clone(had)}
	if f.listed {
		if err := k.apply(r, f, wishes); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name), a.Leaf-b.Leaf)
	})
	for _, each := range r.parts {
		r.key += fmt.Sprintf("%#v", each.Subject)
		r.changes = r.changes || !slices.ContainsFunc(had, func(old part) bool { return old.Subject == each.Subject })
	}
	r.changes = r.changes || len(had) != len(r.parts)
	k.known[key] = r
	return r, nil
}

// apply adds the wishes to a listed file's recipe, and takes out the unwanted.
func (k *kitchen) apply(r *recipe, f *file, wishes []wish) (err error) {
	view := &schema.View{Table: k.snapshot.Schema(), File: f.schema, Path: f.Status.File}
	if view.File == nil {
		view.File, err = f.source.in.Schema(k.Env.SchemaOptions)
	}
	if err == nil && f.layout != nil {
		view.File, err = f.layout.Rename(view.File)
	}
	if err != nil {
		return fault.InFile(err, f.Status.File)
	}
	for i, w := range slices.Concat(wishes, k.unwanted) {
		made, stored, err := k.partFor(w, view)
		if err != nil {
			return err
		}
		if i >= len(wishes) {
			r.parts = slices.DeleteFunc(r.parts, func(each part) bool { return stored && made.replaces(each) || wish{each.Kind, each.Name} == w })
		} else if stored && !slices.ContainsFunc(r.parts, func(each part) bool { return each.Subject == made.Subject }) {
			r.parts = append(slices.DeleteFunc(r.parts, made.replaces), made)
		}
	}
	return nil
}
