package indexer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/table"
)

// wish is a column or an expression to index, as a filter writes it.
type wish struct {
	kind index.Kind
	name string
}

func (w wish) compare(other wish) int {
	return cmp.Or(cmp.Compare(w.kind, other.kind), strings.Compare(w.name, other.name))
}

func wishesOf(sections []*index.Section) []wish {
	return lists.Map(sections, func(s *index.Section) wish { return wish{s.Kind, s.Name} })
}

func distinct(wishes []wish) []wish {
	slices.SortFunc(wishes, wish.compare)
	return slices.Compact(wishes)
}

// meaning is what a wish's name stands for in the table: a column, or else an expression.
type meaning struct {
	// trail leads to a column. If that is a list, inner are the names that lead on to a leaf of its elements.
	trail      []*schema.Field
	inner      []string
	expression filter.Operand
}

func (m *meaning) String() string {
	if m.expression != nil {
		return m.expression.String()
	}
	return filter.Column{Path: append(schema.Names(m.trail), m.inner...)}.String()
}

// meaningOf finds a name in a table, and checks that it can be indexed.
func meaningOf(w wish, in *schema.Schema, empty *predicate.Filter) (m meaning, err error) {
	if m.trail, m.inner = withinList(w.name, in); m.trail == nil {
		selected, err := empty.Select(in, w.name)
		if err != nil {
			return m, err
		}
		m.trail = selected.Trail
		if m.trail[0].Formula != nil {
			m.expression = selected.Operand
		}
	}
	f := m.trail[len(m.trail)-1]
	if m.expression != nil {
		f = schema.StandIn(0, f.Arrow)
		_, err = empty.NewKeying(&schema.View{Table: in, File: in}, m.expression)
	} else if f.Refusal == nil {
		f, err = leafOf(f, m.inner, m.String())
	}
	name := m.String()
	switch {
	case err != nil:
	case f.Refusal != nil:
		err = f.Refusal
	case m.expression == nil && f.Virtual() && !f.IsFallback():
		err = fault.New(fault.ErrInvalid, "column %s is not stored in the files, and needs no index", name)
	case w.kind == index.Trigrams && f.Leaf.Domain != parquet.Bytes:
		err = fault.New(fault.ErrInvalid, "column %s is %v, and %v takes only text; use %v", name, f.Arrow.Type, option.TextColumns, option.IndexColumns)
	}
	return m, err
}

// withinList finds a name such as events.name, where events is a list of structs.
func withinList(name string, in *schema.Schema) (trail []*schema.Field, inner []string) {
	operand, _, _ := filter.Parser{}.ParseColumn(name)
	column, _ := operand.(filter.Column)
	if _, err := in.FindNamed(name); err == nil || column.Key != nil {
		return nil, nil
	}
	for n := 1; n < len(column.Path); n++ {
		if trail, err := in.Find(column.Path[:n]); err == nil && trail[len(trail)-1].Shape == schema.List {
			return trail, column.Path[n:]
		}
	}
	return nil, nil
}

var entryNames = []string{"key", "value"}

// leafOf goes from a column to the plain values that are to be indexed: its own, or those in its elements.
func leafOf(f *schema.Field, inner []string, name string) (*schema.Field, error) {
	for entries := false; f.Shape == schema.List || f.Shape == schema.Struct; {
		if f.Shape == schema.List {
			f, entries = f.Children[0], f.Arrow.Type.ID() == arrow.MAP
			continue
		}
		names := schema.Names(f.Children)
		if entries {
			names = entryNames
		}
		at := -1
		if len(inner) > 0 {
			if at = slices.Index(names, inner[0]); at < 0 {
				at = slices.IndexFunc(names, func(each string) bool { return strings.EqualFold(each, inner[0]) })
			}
		}
		switch {
		case at >= 0:
			f, inner, entries = f.Children[at], inner[1:], false
		case len(inner) > 0 || len(names) == 0:
			return nil, fault.New(fault.ErrInvalid, "there is no column %s; the fields there are %s", name, strings.Join(names, ", "))
		case entries:
			return nil, fault.New(fault.ErrInvalid, "column %s is a map; index one of its keys as %[1]s['key'], or all its values as %[1]s.value", name)
		default:
			return nil, fault.New(fault.ErrInvalid, "column %s is a struct; index one of its fields, such as %[1]s.%s", name, names[0])
		}
	}
	switch {
	case f.Shape == schema.Variant:
		return nil, fault.New(fault.ErrInvalid, "column %s is a variant; index a path in it with a type, such as CAST(%[1]s.key AS VARCHAR)", name)
	case len(inner) > 0:
		return nil, fault.New(fault.ErrInvalid, "there is no column %s, since %s has no fields", name, f.Arrow.Name)
	}
	return f, nil
}

// meaningOf finds a name in the snapshot, whose schema it widens if the name is in only some files.
func (p *pass) meaningOf(w wish) (m meaning, err error) {
	err = table.Resolve(p.snapshot, func() (err error) {
		m, err = meaningOf(w, p.snapshot.Schema(), p.Filter)
		return err
	})
	// An expression is evaluated in the table's types, so those must hold every file's.
	if sampled, ok := p.snapshot.(table.Sampled); ok && err == nil && m.expression != nil {
		if widened, err := sampled.Widen(); err != nil {
			return m, err
		} else if widened {
			return p.meaningOf(w)
		}
	}
	return m, err
}

// resolve checks the names that the user gave, and spells them as the table does. To be dropped, one need only be in the index.
func (p *pass) resolve(columns, textColumns []string, dropping bool) (wishes []wish, err error) {
	for i, name := range slices.Concat(columns, textColumns) {
		w := wish{index.Values, name}
		if i >= len(columns) {
			w.kind = index.Trigrams
		}
		m, err := p.meaningOf(w)
		if err == nil {
			w.name = m.String()
		} else if w.name = p.storedName(name); w.name == "" || !dropping {
			return nil, err
		}
		wishes = append(wishes, w)
	}
	return wishes, nil
}
