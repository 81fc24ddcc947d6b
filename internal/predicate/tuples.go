package predicate

import (
	"errors"
	"slices"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
)

// mostTupleColumns lets one word say which values of a tuple are null.
const mostTupleColumns = 64

// inTuples binds a tuple IN as a test of each column, which every stage can
// prune by, and an exact match of the rows that pass those.
//
// NOT IN is true where each tuple differs from the row in a column in which
// neither is null. A value that no tuple has settles that at once.
func (b *binder) inTuples(e filter.InTuples, negate bool) (*Node, error) {
	if len(e.Columns) == 0 || len(e.Columns) > mostTupleColumns {
		return nil, b.fail(0, "a tuple has from 1 to %d columns, not %d", mostTupleColumns, len(e.Columns))
	}
	if len(e.Lists) != len(e.Columns) || slices.ContainsFunc(e.Lists, func(l filter.List) bool { return lengthOf(&l) != lengthOf(&e.Lists[0]) }) {
		return nil, b.fail(0, "%v needs a list for each column, all of one length", e.Columns)
	}
	set := &TupleSet{negated: negate}
	var columns []placed
	outOfSight, alwaysNull := false, false
	for i, c := range e.Columns {
		field, err := b.scalar(c, false)
		if errors.Is(err, ErrOutOfSight) {
			outOfSight = true
			continue
		} else if err != nil {
			return nil, err
		}
		if classOf(field) == nullClass {
			alwaysNull = true
			continue
		}
		column, err := b.placeAll(field, c, &e.Lists[i])
		if err != nil {
			return nil, err
		}
		set.Fields, columns = append(set.Fields, field), append(columns, column)
	}
	switch {
	case lengthOf(&e.Lists[0]) == 0:
		return constant(negate), nil
	case outOfSight && (negate || columns == nil):
		return always, nil
	case alwaysNull && !negate, columns == nil:
		return never, nil
	}
	return b.tupleNode(set, columns), nil
}

func (b *binder) tupleNode(set *TupleSet, columns []placed) *Node {
	if !set.negated {
		columns = withoutFlawed(columns...)
	}
	var terms []*Node
	varying, flawed := 0, false
	for i, field := range set.Fields {
		column := &columns[i]
		column.intern()
		if flawed = flawed || column.flaws != nil; slices.Contains(column.flaws, isNull) {
			continue
		}
		values, distinct := column.set(field.Leaf)
		if terms = append(terms, b.test(field, values, set.negated, false)); distinct > 1 {
			varying++
		}
	}
	if varying > 1 || flawed { // otherwise the tuples are every combination of their values
		set.columns = columns
		terms = append(terms, &Node{Op: Tuples, Tuples: set})
	}
	if set.negated {
		return connect(Or, terms)
	}
	return connect(And, terms)
}

// Members lists, with repeats, the values that some columns have together in the
// tuples. It reports false unless only rows with those pass, and they are at most limit.
func (s *TupleSet) Members(wanted []*parquet.Leaf, limit int) (keys [][]Key, ok bool) {
	if s.negated || s.count() > limit {
		return nil, false
	}
	keys = slices.Collect(slices.Chunk(make([]Key, s.count()*len(wanted)), len(wanted)))
	for i, leaf := range wanted {
		at := slices.IndexFunc(s.Fields, func(f *schema.Field) bool { return f.Leaf == leaf })
		if at < 0 {
			return nil, false
		}
		column := &s.columns[at]
		for j, key := range column.keys {
			if keys[j][i] = (Key{Number: key}); column.table != nil {
				keys[j][i] = Key{Text: column.table.texts[key]}
			}
		}
	}
	return keys, true
}
