package predicate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/expr/compute"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
)

// Keying is an expression whose results an index holds, bound to the files of one schema.
type Keying struct {
	// Identity is equal for two keyings only if they give the same results in the same file.
	Identity string
	// Fields say how to read its inputs, and Leaf stands for its results.
	Fields []*schema.Field
	Leaf   *parquet.Leaf

	program *compute.Program
}

// NewKeying binds an expression. The result is nil if the files do not store all that it reads.
func (f *Filter) NewKeying(view *schema.View, o filter.Operand) (*Keying, error) {
	return (&binder{Filter: f, schema: view}).keying(o)
}

func (b *binder) keying(o filter.Operand) (*Keying, error) {
	s := b.newScope(onArrays)
	program, err := compute.Compile(o, s)
	switch {
	case err != nil:
		return nil, asColumnError(err)
	case program.ReadsClock() || len(program.Inputs) == 0:
		return nil, fault.New(fault.ErrInvalid, "%.60s cannot be indexed, since it does not depend on the row alone", o)
	case !program.Type.Plain():
		return nil, fault.New(fault.ErrInvalid, "%.60s is %v, which cannot be indexed; cast it to a plain type", o, program.Type)
	}
	k := &Keying{program: program, Leaf: schema.StandIn(0, program.Type.Field("")).Leaf}
	inputs := map[*compute.Input]string{}
	for input, from := range s.sources { // one that is never read may still decide a type
		inputs[input] = fmt.Sprintf("; %s %s", schema.Spell(from.trail), input.Type.InFull())
	}
	for _, input := range program.Inputs {
		field, err := b.readable(s.sources[input], &input.Usage)
		if err != nil {
			return nil, err
		}
		if leaves := field.Leaves(nil); len(leaves) == 0 || slices.ContainsFunc(leaves, (*parquet.Leaf).Virtual) {
			return nil, nil
		}
		k.Fields, inputs[input] = append(k.Fields, field), inputs[input]+" from "+placesOf(field)
	}
	k.Identity = fmt.Sprintf("%v: %s%s", s.usualSpelling(o), program.Type.InFull(), strings.Join(slices.Sorted(maps.Values(inputs)), ""))
	return k, nil
}

// placesOf says which of a file's leaves each part of a field is read from.
func placesOf(f *schema.Field) string {
	if f.Variant == nil && len(f.Children) > 0 {
		return fmt.Sprint(lists.Map(f.Children, placesOf))
	}
	return fmt.Sprint(lists.Map(f.Leaves(nil), func(leaf *parquet.Leaf) string {
		if leaf.Calendar != nil {
			return fmt.Sprint(leaf.Index, "/", leaf.Calendar.ID)
		}
		return fmt.Sprint(leaf.Index)
	}))
}

// usualSpelling leaves out which of its names a function was given, and in which case a column was written.
func (s *scope) usualSpelling(o filter.Operand) filter.Operand {
	switch o := compute.Unwrapped(o).(type) {
	case filter.Column:
		if trail, err := s.declared(o); err == nil {
			o.Path, o.Quoted = append([]string{trail[0].Arrow.Name}, o.Path[1:]...), false
		}
		return o
	case filter.Call:
		if o.Name != "LAMBDA" {
			o.Name, o.Args = compute.CanonicalName(o.Name), lists.Map(o.Args, s.usualSpelling)
		}
		return o
	}
	return o
}

// Evaluate shows use the results of some rows, given an array for each of the Fields. A row that fails is an error.
func (k *Keying) Evaluate(kernels kernel.Set, inputs []arrow.ArrayData, rows int, use func(*compute.Result)) (err error) {
	k.program.OnArrays(kernels, inputs, rows, func(r *compute.Result) {
		if err = r.Err(); err == nil {
			use(r)
		}
	})
	return err
}

// KeyedBinder returns what binds once more, when it is first called, the written conjuncts that test expressions, with a Keyed
// node for each such test. Indexes can answer those, and rows cannot be tested against them. Bind must have accepted the view.
func (f *Filter) KeyedBinder(view *schema.View) func() []Conjunct {
	own := &schema.View{Table: view.Table, File: view.File, Path: view.Path}
	return sync.OnceValue(func() []Conjunct { return f.bindKeyed(own) })
}

func (f *Filter) bindKeyed(view *schema.View) (conjuncts []Conjunct) {
	for i, written := range f.Terms {
		b := keyedBinder{binder: binder{Filter: f, schema: view}}
		if node, err := b.bind(written, false); err == nil && b.keyed {
			conjuncts = append(conjuncts, Conjunct{Node: node, Sources: []int{i}})
		}
	}
	return conjuncts
}

type keyedBinder struct {
	binder
	keyed bool
}

func (b *keyedBinder) bind(e filter.Expr, negate bool) (*Node, error) {
	switch e := e.(type) {
	case filter.And:
		return b.junction(e, !negate, negate)
	case filter.Or:
		return b.junction(e, negate, negate)
	case filter.Not:
		return b.bind(e.Expr, !negate)
	case filter.Between:
		return b.junction([]filter.Expr{
			filter.Compare{Op: filter.GreaterOrEqual, Left: e.Operand, Right: e.Low},
			filter.Compare{Op: filter.LessOrEqual, Left: e.Operand, Right: e.High},
		}, !negate, negate)
	}
	if simpler, rewritten, err := compute.Simplify(e, b.newScope(onArrays)); err == nil && rewritten {
		return b.bind(simpler, negate)
	} else if node := b.keyedTest(simpler, negate); err == nil && node != nil {
		b.keyed = true
		return node, nil
	}
	return b.binder.bind(e, negate, 0)
}

// junction joins neighbouring tests of one expression, so that a range is looked up as one.
func (b *keyedBinder) junction(exprs []filter.Expr, all, negate bool) (*Node, error) {
	var terms []*Node
	for _, e := range exprs {
		n, err := b.bind(e, negate)
		if err != nil {
			return nil, err
		}
		if last := len(terms) - 1; last >= 0 && n.Op == Keyed && terms[last].Expression == n.Expression {
			joined, other := *n.Test, terms[last].Test
			joined.values = joinSets(joined.Field.Leaf, []valueSet{other.values, joined.values}, all)
			joined.MatchNull = all && joined.MatchNull && other.MatchNull || !all && (joined.MatchNull || other.MatchNull)
			terms, n.Test = terms[:last], &joined
		}
		terms = append(terms, n)
	}
	if all {
		return junctionOf(And, terms), nil
	}
	return junctionOf(Or, terms), nil
}

// keyedTest returns the node for a test of one expression against constants, and nil for any other condition.
func (b *keyedBinder) keyedTest(e filter.Expr, negate bool) *Node {
	var tested filter.Operand
	switch e := e.(type) {
	case filter.Compare:
		if _, constant := e.Left.(filter.Literal); constant {
			tested = e.Right
		} else {
			tested = e.Left
		}
	case filter.In:
		tested = e.Operand
	case filter.IsNull:
		tested = e.Operand
	case filter.Match:
		tested = e.Column
	case filter.Bool:
		tested = e.Operand
	default:
		return nil
	}
	if column, ok := compute.Unwrapped(tested).(filter.Column); ok && column.Key == nil {
		if field, err := b.schema.Find(column.Path); err == nil && field.Variant == nil {
			return nil
		}
	}
	k, err := b.keying(tested)
	if err != nil || k == nil {
		return nil
	}
	// The test must be of the very results that the index has, and not of a cast of them or of the whole condition.
	c, err := b.computation(e, negate, b.newScope(onArrays))
	if err != nil || c.program.Identity() != k.program.Identity() || c.result.Field.Leaf.Domain != k.Leaf.Domain {
		return nil
	}
	return &Node{Op: Keyed, Test: &c.result, Expression: k.Identity, Written: tested}
}
