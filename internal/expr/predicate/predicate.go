// Package predicate binds a filter to one schema, and evaluates it on values
// and on summaries of values.
//
// Binding pushes each NOT down into the tests, and every test says for itself
// whether a null passes. What is left asks only "is it true?" of each row, with
// AND and OR alone, so no verdict is ever negated and unknown needs no third value.
package predicate

import (
	"slices"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/format/encoding"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
)

// Op is the kind of a Node.
type Op uint8

// The kinds of Node.
const (
	True Op = iota
	False
	And
	Or
	// Column is true for the rows that pass Test.
	Column
	// Contains is true for the rows in which an element of List passes Test.
	Contains
	// Lacks is true for the rows in which List is not null and no element passes Test.
	Lacks
	// Columns is true for the rows that pass Pair.
	Columns
	// Tuples is true for the rows that pass Tuples.
	Tuples
	// Lookup is true where Inner is, once Entries have given its operands their values.
	Lookup
	// Custom is true for the rows that pass Custom.
	Custom
	// Computed is true for the rows that pass Computed.
	Computed
	// Check passes every row. A row that has passed all other conjuncts and not Inner has failed, and Watch says why.
	Check
	// Keyed is true for the rows whose result of Expression passes Test. Only KeyedBinder gives one.
	Keyed
)

// Node is a bound condition. It is never changed, so scans and plans share it.
type Node struct {
	Op       Op
	Children []*Node
	Test     *Test
	List     *schema.Field
	Pair     *Pair
	Tuples   *TupleSet
	Inner    *Node
	Custom   *RowTest
	Computed *Computation
	Watch    *Watch
	// Expression is a Keying's Identity, and Written the expression as the filter has it.
	Expression string
	Written    filter.Operand
	// Entries has, for each of Inner's operands, the map's entry that it stands for, or nil.
	Entries []*Entry
	// Implied marks a node that is ANDed with one that implies it. It is there for
	// metadata to refute, and rows need not be tested against it.
	Implied bool
}

// RowTest is a table format's own condition on some plain columns. No metadata proves anything of it.
type RowTest struct {
	Fields []*schema.Field
	// Match sets, in an empty dst, the rows that pass. It is safe for concurrent use.
	Match func(dst selection.Bitmap, rows int, sides []Side)
	// ID differs between tests that may pass different rows.
	ID cache.ID
}

var always, never = &Node{Op: True}, &Node{Op: False}

func constant(holds bool) *Node {
	if holds {
		return always
	}
	return never
}

// FollowsOthers reports whether a node comes with other tests of its columns, which are cheaper and should run first.
func (n *Node) FollowsOthers() bool {
	return n.Op == Tuples || n.Op == Computed && n.Computed.confirms ||
		n.Op == Lookup && slices.ContainsFunc(n.Entries, func(e *Entry) bool { return e != nil && e.Key != nil })
}

// Operands returns the fields that a node other than And and Or tests.
func (n *Node) Operands() []*schema.Field {
	switch {
	case n.Test != nil:
		return []*schema.Field{n.Test.Field}
	case n.Pair != nil:
		return []*schema.Field{n.Pair.Left, n.Pair.Right}
	case n.Tuples != nil:
		return n.Tuples.Fields
	case n.Op == Lookup:
		return n.Inner.Operands()
	case n.Computed != nil:
		return n.Computed.Fields
	case n.Custom != nil:
		return n.Custom.Fields
	}
	return nil
}

// Leaves calls visit for each column that n reads, perhaps more than once.
func (n *Node) Leaves(visit func(*parquet.Leaf)) {
	if n.Test != nil { // the usual case, which allocates nothing
		visit(n.Test.Field.Leaf)
		return
	}
	if n.Op == Check && !n.Quiet() {
		n.Inner.Leaves(visit)
	}
	for _, field := range n.Operands() {
		if n.Op != Computed {
			visit(field.Leaf)
			continue
		}
		for _, leaf := range field.Leaves(nil) {
			visit(leaf)
		}
	}
	for _, entry := range n.Entries {
		if entry != nil && entry.Key != nil {
			visit(entry.Key.Field.Leaf)
		}
	}
	for _, child := range n.Children {
		child.Leaves(visit)
	}
}

// Conjunct is one of the conditions that a row must all meet.
type Conjunct struct {
	// ID is its position in the bound filter.
	ID   int
	Node *Node
	// Sources are the positions of the written conjuncts that it stands for.
	// Several on one column become one, so the column is passed over once.
	Sources []int
}

// Test is a condition on one column.
type Test struct {
	Field *schema.Field
	// MatchNull says whether a null passes.
	MatchNull bool

	values      valueSet
	assumeNoNaN bool
}

// valueSet is a set of non-null values of one column.
type valueSet interface {
	// match overwrites dst with a bit for each of at most matchBlock values.
	match(k kernel.Set, dst selection.Bitmap, v *encoding.Values)
	// prove judges the non-null values that s summarizes.
	prove(s parquet.Summary) Verdict
	complement() valueSet
	digest(d *digester)
}

const matchBlock = 8192

// Match overwrites dst with a bit for each value: whether it passes.
func (t *Test) Match(k kernel.Set, dst selection.Bitmap, v *encoding.Values) {
	if v.Len <= matchBlock {
		t.values.match(k, dst[:selection.Words(v.Len)], v)
		return
	}
	for at := 0; at < v.Len; at += matchBlock {
		part := v.Slice(at, min(at+matchBlock, v.Len))
		t.values.match(k, dst[at/64:][:selection.Words(part.Len)], &part)
	}
}

// OnValues is the verdict that holds for any non-null values. Unless it is
// Unknown, the test needs only the column's nullness.
func (t *Test) OnValues() Verdict {
	if c, ok := t.values.(constantSet); ok {
		return verdictOf(bool(c))
	}
	return Unknown
}

// constantSet holds every value, or none.
type constantSet bool

func (c constantSet) match(_ kernel.Set, dst selection.Bitmap, v *encoding.Values) {
	dst.Fill(v.Len, bool(c))
}
func (c constantSet) prove(parquet.Summary) Verdict { return verdictOf(bool(c)) }
func (c constantSet) complement() valueSet          { return !c }
func (c constantSet) digest(d *digester)            { d.flags('c', bool(c)) }
