package scan

import (
	"time"

	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/read/column"
)

// testKey names a cursor of the filter. A condition on several columns has one for each.
type testKey struct {
	node *predicate.Node
	side int
}

// mostCursors is how many cursors keep their place from one window to the next. In a
// filter of thousands of tests the others find their place again, which holds less memory.
const mostCursors = 32

// filterWindow tests the next window of candidate rows.
func (t *readTask) filterWindow() error {
	for _, r := range t.readers {
		r.Trim(t.next)
	}
	base := t.plan.Rows.Next(t.next)
	_, end := t.plan.Rows.Hull(base, min(t.end, base+int64(t.windowRows)))
	t.windowRows = min(t.windowRows, int(t.end-base))
	t.putBitmap(t.window.Bits)
	bits, err := t.getBitmap(int(end - base))
	t.window = (column.Rows{Base: base, Len: int(end - base), Bits: bits})
	if err != nil {
		return err
	}
	count := t.plan.Rows.Window(bits, base, t.window.Len).Count()

	steps := t.orderedSteps(make([]*plan.Step, 0, 8))
	e := evaluation{readTask: t}
	for _, step := range steps {
		if count == 0 {
			break
		}
		var began time.Time
		if len(steps) > 1 {
			began = time.Now()
		}
		e.spanned = 0
		if err := e.step(step, t.window); err != nil {
			return err
		}
		tested := count
		count = bits.Count()
		if len(steps) > 1 {
			t.from.binding.meters[step.ID].Add(int64(time.Since(began)), e.spanned, tested, count)
		}
		if trace := t.pipe.env.Trace; trace != nil {
			trace.Tested(step, t.group.File, t.group.Index, tested, count)
		}
	}
	t.next, t.left = end, count
	if t.failure != nil {
		t.next = t.end
	}
	if len(steps) > 0 && !t.pipe.env.Disabled.Has(plan.ConditionCache) {
		t.passed = t.passed.AppendBitmap(base, bits)
	}
	t.windowRows = min(t.fullWindow, 2*t.windowRows)
	return nil
}

func (t *readTask) closeTests() {
	for _, c := range t.tests {
		c.Close()
	}
	clear(t.tests)
}

// evaluation is one step's pass over a window.
type evaluation struct {
	*readTask
	spanned int64
}

// step tests only the rows that neither the page index nor an index has proven.
func (e *evaluation) step(step *plan.Step, rows column.Rows) error {
	if len(step.Sure) == 0 {
		return e.narrow(step.Node, rows)
	}
	sure, err := e.getBitmap(rows.Len)
	if err != nil {
		return err
	}
	defer e.putBitmap(sure)
	step.Sure.Window(sure, rows.Base, rows.Len).And(rows.Bits)
	rows.Bits.AndNot(sure)
	err = e.narrow(step.Node, rows)
	rows.Bits.Or(sure)
	return err
}

// narrow clears the selected rows for which n is not true.
func (e *evaluation) narrow(n *predicate.Node, rows column.Rows) error {
	if n.Implied || rows.Bits.Next(0) < 0 {
		return nil
	}
	switch n.Op {
	case predicate.False:
		clear(rows.Bits)
		return nil
	case predicate.Check:
		return e.check(n, rows)
	case predicate.And:
		for _, term := range e.orderedTerms(n) {
			if err := e.measure(term, rows); err != nil {
				return err
			}
		}
		return nil
	case predicate.Or:
		return e.narrowByAny(e.orderedTerms(n), rows)
	case predicate.Column:
		if leaf := n.Test.Field.Leaf; leaf.MaxRep == 0 && !leaf.Virtual() {
			return e.withCursor(testKey{n, 0}, leaf, func(c *column.Cursor) error { return c.Filter(rows, n.Test) })
		}
	}
	return e.narrowDecoded(n, rows)
}

// narrowByAny gives each term only the rows that no earlier one has passed.
func (e *evaluation) narrowByAny(terms []term, rows column.Rows) error {
	words := len(rows.Bits)
	both, err := e.getBitmap(2 * 64 * words)
	if err != nil {
		return err
	}
	defer e.putBitmap(both)
	undecided, trial := both[:words], rows
	trial.Bits = both[words:]
	copy(undecided, rows.Bits)
	for _, term := range terms {
		copy(trial.Bits, undecided)
		if err := e.measure(term, trial); err != nil {
			return err
		}
		undecided.AndNot(trial.Bits)
	}
	rows.Bits.AndNot(undecided)
	return nil
}

func (e *evaluation) withCursor(key testKey, leaf *parquet.Leaf, use func(*column.Cursor) error) error {
	c := e.tests[key]
	if c == nil {
		r, err := e.filterReader(leaf)
		if err != nil {
			return err
		}
		c = r.NewCursor()
		if leaf.MaxRep > 0 {
			// Pages of a repeated column may be renumbered under a cursor, so it shares none.
			c = r.Chunk().NewCursor(e.access())
		}
		if len(e.tests) < mostCursors {
			e.tests[key] = c
		} else {
			defer c.Close()
		}
	}
	before := c.Spanned
	err := use(c)
	e.spanned += c.Spanned - before
	return err
}

func (t *readTask) filterReader(leaf *parquet.Leaf) (*column.Reader, error) {
	if r := t.readers[leaf]; r != nil {
		return r, nil
	}
	chunk, err := t.group.Chunk(leaf)
	if err != nil {
		return nil, err
	}
	access := t.access()
	if uses := t.from.binding.uses[leaf]; uses.tests > 1 {
		access.Keep = column.KeepAll
	} else if uses.outputs == 1 {
		access.Keep = column.KeepMatches
	}
	r := chunk.NewReader(access)
	t.readers[leaf] = r
	return r, nil
}
