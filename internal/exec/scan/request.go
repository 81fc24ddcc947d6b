package scan

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/expr/rank"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// request is what to read of each of a table's files. It is safe for concurrent use.
type request struct {
	table  *schema.Schema
	filter *predicate.Filter
	// trails lead to the selected columns in the table's schema, or are those that formulas compute. They are nil for all.
	trails [][]*schema.Field
	// schema is the schema of the batches.
	schema *arrow.Schema
	// limit is negative for none.
	limit int64
	// rankedBy are the first of the selected columns, when those are read to be ranked.
	rankedBy []rank.Column
	// followedBy are the requests that later read the same files.
	followedBy []*request

	bindingsMu sync.Mutex
	bindings   map[bindingKey]*binding
	schemas    schema.Interner
}

func newRequest(of *schema.Schema, filter *predicate.Filter, trails [][]*schema.Field) *request {
	r := &request{table: of, filter: filter, trails: trails, schema: of.Arrow, limit: -1, bindings: map[bindingKey]*binding{}}
	if trails != nil {
		fields := make([]arrow.Field, len(trails))
		for i, trail := range trails {
			fields[i] = schema.PulledOut(trail)
		}
		r.schema = arrow.NewSchema(fields, new(of.Arrow.Metadata()))
	}
	return r
}

// rename gives the columns the names that are not empty.
func (r *request) rename(names []string) {
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		return
	}
	fields := r.schema.Fields()
	for i := range fields {
		fields[i].Name = cmp.Or(names[i], fields[i].Name)
	}
	r.schema = arrow.NewSchema(fields, new(r.schema.Metadata()))
}

// allTrails is trails, spelled out where that is nil.
func (r *request) allTrails() [][]*schema.Field {
	if r.trails == nil {
		return slices.Collect(slices.Chunk(r.table.Fields, 1))
	}
	return r.trails
}

// roots returns the top-level fields that the selected columns lie in.
func (r *request) roots() []*schema.Field {
	if r.trails == nil {
		return r.table.Fields
	}
	var roots []*schema.Field
	seen := map[*schema.Field]bool{}
	for _, input := range r.inputs() {
		if root := input.Trail[0]; !seen[root] {
			seen[root], roots = true, append(roots, root)
		}
	}
	return roots
}

// binding is a request in the terms of the files that have one schema.
type binding struct {
	planner plan.Planner
	meters  []plan.Meter // by conjunct, and one more for a search's threshold
	// termMeters has a *plan.Meter for each termKey.
	termMeters sync.Map
	outputs    []output
	// outputLeaves counts the leaves of all outputs.
	outputLeaves int
	// names is the files' schema under the names that the filter knows.
	names *schema.Schema
	// order is the request's rankedBy, as the files store those columns.
	order []rank.Stored
	// uses counts the tests and the output columns on each stored leaf.
	uses map[*parquet.Leaf]leafUses
	// dropped lists the fields that the files have and the output lacks.
	dropped string
	// outgrown says that the files have dropped fields, or wider types than the output.
	outgrown bool
}

type bindingKey struct {
	file   *schema.Schema
	layout *table.Layout
}

type output struct {
	field  *schema.Field
	leaves []*parquet.Leaf
	first  int  // its first leaf's place among those of all outputs
	shared bool // another output has one of its leaves
}

type leafUses struct{ tests, outputs int }

// bind returns the request bound to one file's schema, and makes that on first use.
func (r *request) bind(env *table.Env, path string, file *schema.Schema, layout *table.Layout) (*binding, error) {
	r.bindingsMu.Lock()
	defer r.bindingsMu.Unlock()
	key := bindingKey{file, layout}
	if r.bindings[key] == nil {
		key.file = r.schemas.Intern(file)
	}
	if b := r.bindings[key]; b != nil {
		return b, nil
	}
	b, err := r.newBinding(env, path, file, layout)
	if err != nil {
		return nil, err
	}
	// Where each file has a schema of its own, keeping them all would only cost memory.
	const mostBindings = 256
	if len(r.bindings) >= mostBindings {
		clear(r.bindings)
	}
	r.bindings[key] = b
	return b, nil
}

func (r *request) newBinding(env *table.Env, path string, file *schema.Schema, layout *table.Layout) (*binding, error) {
	view := &schema.View{Table: r.table, File: file, Path: path}
	var err error
	if layout != nil {
		if view.File, err = layout.Rename(file); err != nil {
			return nil, fault.InFile(err, path)
		}
	}
	conjuncts, err := r.filter.BindNoting(view, env.Trace.Noter())
	if err == nil && layout != nil && layout.Only != nil {
		conjuncts, err = withUnwritten(conjuncts, layout.Only, view.File)
	}
	if err != nil {
		return nil, err
	}
	if layout != nil && layout.Survives != nil {
		test, err := layout.Survives(file)
		if err != nil {
			return nil, fault.InFile(err, path)
		}
		conjuncts = append(conjuncts, predicate.Conjunct{ID: len(conjuncts), Node: &predicate.Node{Op: predicate.Custom, Custom: test}})
	}
	fields, err := r.outputFields(view)
	if err != nil {
		return nil, err
	}

	b := &binding{
		planner: plan.Planner{Disabled: env.Disabled, Conjuncts: conjuncts, Trace: env.Trace, Indexes: env.Indexes, Limit: r.limit},
		meters:  make([]plan.Meter, len(conjuncts)+1),
		outputs: make([]output, len(fields)),
		names:   view.File,
		uses:    map[*parquet.Leaf]leafUses{},
	}
	if env.Indexes != nil {
		b.planner.Keyed = r.filter.KeyedBinder(view)
	}
	if layout == nil { // a table format drops columns on purpose
		b.dropped, b.outgrown = strings.Join(view.Dropped, ", "), view.Outgrown
	}
	leaves := make([]*parquet.Leaf, 0, len(fields))
	for i, f := range fields {
		first := len(leaves)
		leaves = f.Leaves(leaves)
		b.outputs[i] = output{field: f, leaves: leaves[first:], first: first}
	}
	b.outputLeaves = len(leaves)
	b.planner.Outputs = make([]*parquet.Leaf, 0, len(leaves))
	for _, leaf := range leaves {
		if leaf.Virtual() {
			continue
		}
		uses := b.uses[leaf]
		if uses.outputs == 0 {
			b.planner.Outputs = append(b.planner.Outputs, leaf)
		}
		uses.outputs++
		b.uses[leaf] = uses
	}
	for i := range b.outputs {
		b.outputs[i].shared = slices.ContainsFunc(b.outputs[i].leaves, func(leaf *parquet.Leaf) bool { return b.uses[leaf].outputs > 1 })
	}
	for _, c := range conjuncts {
		c.Node.Leaves(func(leaf *parquet.Leaf) {
			uses := b.uses[leaf]
			uses.tests++
			b.uses[leaf] = uses
		})
	}
	for i := range r.rankedBy {
		field, inputs := r.trails[i][0], 1
		if field.Formula != nil {
			inputs = len(field.Formula.Inputs)
		} else {
			field = fields[0]
		}
		b.order, fields = append(b.order, r.rankedBy[i].Stored(field, r.filter.AssumeNoNaN)), fields[inputs:]
	}
	return b, nil
}

// withUnwritten adds conditions that are the table's and not the user's.
func withUnwritten(conjuncts []predicate.Conjunct, only *predicate.Filter, file *schema.Schema) ([]predicate.Conjunct, error) {
	more, err := only.Bind(&schema.View{Table: file, File: file})
	for _, c := range more {
		conjuncts = append(conjuncts, predicate.Conjunct{ID: len(conjuncts), Node: c.Node})
	}
	return conjuncts, err
}

func (r *request) outputFields(view *schema.View) ([]*schema.Field, error) {
	if r.trails == nil {
		return view.Outputs()
	}
	inputs := r.inputs()
	fields := make([]*schema.Field, len(inputs))
	for i, input := range inputs {
		var err error
		if fields[i], err = view.Output(input.Trail); err != nil {
			return nil, err
		}
		if input.Usage != nil {
			fields[i] = fields[i].Using(input.Usage)
		}
	}
	return fields, nil
}
