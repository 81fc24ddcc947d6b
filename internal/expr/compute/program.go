package compute

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/format/encoding"
	"github.com/winnow/winnow/internal/format/parquet"
)

// Scope is where an expression stands.
type Scope interface {
	// Column resolves as much of a name as leads through structs. With spelled, a partition column is its text.
	Column(c filter.Column, spelled bool) (Resolved, error)
	// Test binds a comparison, an IN or a pattern, whose columns are the StandIn for each of some operands.
	Test(e filter.Expr, operands []arrow.Field) (Test, error)
	// Search returns a condition for each column that holds text: that the column contains the given text.
	Search(text string, pos filter.Pos) ([]filter.Expr, error)
	// Mistake returns the error for a fault at a place in the text.
	Mistake(pos filter.Pos, cause error) error
}

// Resolved is a column.
type Resolved struct {
	// Input is the same for the same column.
	Input *Input
	// Type is the table's, to which the input's values are cast.
	Type *Type
	// Steps is how many of the name's parts lead to the column, with any key as the last.
	Steps int
	// HasSpelling says that the column has another form as text.
	HasSpelling bool
}

// Test is a bound condition on some operands.
type Test struct {
	// Dense asks for operands whose Values leave out the null rows.
	Dense bool
	// Match sets, in two empty bitmaps, the rows for which the condition is true, and those for which it is false.
	Match func(k kernel.Set, truths, falses selection.Bitmap, rows int, operands []Result)
}

// Result is an expression's values in some rows. It lasts only for the call that it is given to.
type Result struct {
	// Values has one for each row, in the form that schema.StandIn has for their type.
	Values encoding.Values
	// Valid is nil if no row is null, and Failed if none has failed. A row that has failed is not valid.
	Valid, Failed selection.Bitmap
	cause         *failure
}

// Err describes one of the failures, if there are any.
func (r *Result) Err() error {
	if r.Failed == nil || r.Failed.Next(0) < 0 {
		return nil
	}
	return r.cause.err()
}

// Program is an expression, ready to be evaluated. It is safe for concurrent use.
type Program struct {
	Type    *Type
	Inputs  []*Input
	MayFail bool
	Order   Order
	root    *node
	clock   string
}

// Compile checks an expression.
func Compile(o filter.Operand, scope Scope) (p *Program, err error) {
	defer catch(&err)
	c := &checker{scope: scope}
	root := c.check(o)
	if root.typ.holdsAny(func(t *Type) bool { return t.Kind == Other || t.Months }) {
		c.refuse(o, "a result of type %v, as in %.60s,", root.typ, o)
	}
	return c.program(root), nil
}

// CompileTest checks a condition, and divides it into a program and a test on the StandIn for that program's result.
func CompileTest(e filter.Expr, scope Scope) (p *Program, test filter.Expr, err error) {
	defer catch(&err)
	c := &checker{scope: scope}
	test, operands := c.divide(e)
	if len(operands) != 1 {
		whole := filter.Condition{Expr: e}
		test, operands = filter.Bool{Operand: StandIn(0, whole)}, []*node{c.tested(e, test, operands)}
	}
	return c.program(operands[0]), test, nil
}

// AskOnly says, before a condition is first evaluated, that all that matters is whether it has one value.
func (p *Program) AskOnly(wanted bool) { p.root.askOnly(wanted) }

func (c *checker) program(root *node) *Program {
	root.usage.UseAll()
	p := &Program{Type: root.typ, MayFail: root.mayFail, Order: orderOf(root), root: root, clock: c.clock}
	root.visit(map[*node]bool{}, func(n *node) {
		if n.input != nil && slices.Contains(c.columns, n.input) && !slices.Contains(p.Inputs, n.input) {
			p.Inputs = append(p.Inputs, n.input)
		}
	})
	return p
}

// ReadsClock reports whether the results depend on when the program was compiled.
func (p *Program) ReadsClock() bool { return p.clock != "" }

// Identity is the same for two programs of one text only if they have the same types and constants, such as the day's date.
func (p *Program) Identity() string {
	var b strings.Builder
	b.WriteString(p.clock)
	p.root.visit(map[*node]bool{}, func(n *node) {
		b.WriteString(n.typ.InFull())
		if n.test != nil {
			b.WriteString(n.test())
		}
		if value, ok := n.literal(); ok {
			b.WriteString(value.String())
		}
	})
	return b.String()
}

// run evaluates the program on the vectors that load makes of its inputs.
func (p *Program) run(k kernel.Set, rows int, load func(f *frame, input int) *vector, use func(*frame, *vector)) {
	f := &frame{arena: arenas.Get().(*arena), kernels: k, rows: rows, inputs: p.Inputs, values: make([]*vector, len(p.Inputs))}
	for i := range f.values {
		f.values[i] = load(f, i)
	}
	use(f, f.spread(f.evaluate(p.root)))
	f.arena.release()
}

func resultFor(use func(*Result)) func(*frame, *vector) {
	return func(f *frame, v *vector) { use(new(f.result(v, false))) }
}

// OnArrays evaluates the program on an array for each of its inputs.
func (p *Program) OnArrays(k kernel.Set, inputs []arrow.ArrayData, rows int, use func(*Result)) {
	p.run(k, rows, func(f *frame, i int) *vector { return f.loadArray(p.Inputs[i].Type, inputs[i]) }, resultFor(use))
}

// OnValues evaluates a program of one input on values of a leaf.
func (p *Program) OnValues(k kernel.Set, leaf *parquet.Leaf, values *encoding.Values, use func(*Result)) {
	p.run(k, values.Len, func(f *frame, i int) *vector { return f.loadValues(p.Inputs[i].Type, leaf, values) }, resultFor(use))
}

// OnKeys is OnValues for a leaf whose keys are integers, given those.
func (p *Program) OnKeys(leaf *parquet.Leaf, keys []int64, use func(*Result)) {
	p.run(portable, len(keys), func(f *frame, i int) *vector { return f.loadKeys(p.Inputs[i].Type, leaf, keys) }, resultFor(use))
}

// OnNulls evaluates the program on one row, in which every input is null.
func (p *Program) OnNulls(use func(*Result)) {
	p.run(portable, 1, func(f *frame, i int) *vector { return f.nulls(p.Inputs[i].Type, 1) }, resultFor(use))
}

// portable serves evaluations of a row or two.
var portable = kernel.New(false)
