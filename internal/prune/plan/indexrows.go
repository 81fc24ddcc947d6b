package plan

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/prune/index"
)

// indexes divides each step into what indexes answer and what is left to test.
// The most selective goes first, so that each choice sees the fewest rows in play.
func (e *evidence) indexes() {
	if e.indexed {
		return
	}
	x, g := e.index(), e.plan
	if e.indexed = true; x == nil {
		return
	}
	for _, c := range e.keyed(x.segmentIndex) {
		e.byExpressions(c)
	}
	pending := slices.Clone(g.Steps)
	for i := range pending {
		pending[i].Share = e.estimate(&pending[i])
	}
	slices.SortStableFunc(pending, func(a, b Step) int { return cmp.Compare(a.guess(), b.guess()) })
	var rest []Step
	for i, step := range pending {
		if step.verifies || !e.answers(&step, slices.Concat(rest, pending[i+1:])) {
			rest = append(rest, step)
		} else if len(g.Rows) == 0 {
			return
		}
	}
	g.Steps = rest
}

// answers narrows the group by the indexes that are chosen for a step, and reports whether
// the step is then no longer needed. others are the steps that rows must also pass.
func (e *evidence) answers(step *Step, others []Step) bool {
	p := divide(step.Node, func(n *predicate.Node) *index.Answer { return e.choose(step, n, others) })
	if p.uses == 0 || e.fileIndex.failed() {
		return false
	}
	rows, sure, err := e.evaluate(&p, step.Sure)
	return !e.abandon(err) && !e.adopt(step, &p, rows, sure)
}

// byExpressions narrows the group by a conjunct from Keyed. That is the whole of
// a written one, so if indexes answer it, the steps that stand for just that one go.
func (e *evidence) byExpressions(c predicate.Conjunct) {
	g := e.plan
	own := func(step Step) bool {
		return len(step.Sources) > 0 && !slices.ContainsFunc(step.Sources, func(term int) bool { return term != c.Sources[0] })
	}
	first := slices.IndexFunc(g.Steps, func(step Step) bool { return slices.Contains(step.Sources, c.Sources[0]) })
	if first < 0 {
		return
	}
	c.ID = g.Steps[first].ID
	step, others := Step{Conjunct: c}, slices.DeleteFunc(slices.Clone(g.Steps), own)
	if answered := e.answers(&step, others); answered && len(g.Rows) > 0 {
		g.Steps = others
	} else if step.verifies {
		g.Steps = slices.Clone(g.Steps)
		for i := range g.Steps {
			g.Steps[i].verifies = own(g.Steps[i]) || g.Steps[i].verifies
		}
	}
}

// adopt narrows the group by what indexes showed of a step. It reports whether the step is still needed.
func (e *evidence) adopt(step *Step, p *part, rows, sure selection.Selection) bool {
	g := e.plan
	if e.Trace != nil {
		e.Trace.indexed(step, g.Rows.Count()-rows.Count(), len(rows) == 0)
		g.indexed = append(g.indexed, step.Sources...)
	}
	g.Rows = rows
	if len(rows) == 0 {
		g.prune(Index)
		return false
	}
	if p.exact() || len(sure) > 0 && sure.Count() == rows.Count() {
		return false
	}
	step.Node, step.Sure, step.Share, step.verifies = p.residue(), sure, 0, p.covered()
	return true
}

// part is a node, and the indexes chosen for the tests in it.
type part struct {
	node     *predicate.Node
	answer   *index.Answer
	children []part // nil if none uses an index
	uses     int
}

// divide lets choose give an answer, or nil, for each test in n.
func divide(n *predicate.Node, choose func(*predicate.Node) *index.Answer) part {
	p := part{node: n}
	if indexable(n) {
		if p.answer = choose(n); p.answer != nil {
			p.uses = 1
		}
	} else if n.Op == predicate.And || n.Op == predicate.Or {
		for _, child := range n.Children {
			p.children = append(p.children, divide(child, choose))
			p.uses += p.children[len(p.children)-1].uses
		}
		if p.uses == 0 {
			p.children = nil
		}
	}
	return p
}

func (p *part) all(holds func(*index.Answer) bool) bool {
	if p.children == nil {
		return p.answer != nil && holds(p.answer)
	}
	for i := range p.children {
		if !p.children[i].all(holds) {
			return false
		}
	}
	return true
}

// exact reports whether indexes decide every row.
func (p *part) exact() bool { return p.all((*index.Answer).Exact) }

// covered reports whether every test has an index, if only to find candidates.
func (p *part) covered() bool { return p.all(func(*index.Answer) bool { return true }) }

// residue returns the condition to test on the rows that may pass and are not sure to. For those
// rows, every exact child of an AND is true and of an OR false, so it is dropped. If one child
// alone is left, it is undecided for all those rows, and its own exact children are dropped too.
func (p *part) residue() *predicate.Node {
	var left []*predicate.Node
	var last *part
	for i := range p.children {
		if child := &p.children[i]; !child.exact() {
			left, last = append(left, child.node), child
		}
	}
	switch len(left) {
	case 0:
		return p.node
	case 1:
		return last.residue()
	}
	return &predicate.Node{Op: p.node.Op, Children: left}
}

func (p *part) load() error {
	if p.answer != nil {
		return p.answer.Load()
	}
	for i := range p.children {
		if err := p.children[i].load(); err != nil {
			return err
		}
	}
	return nil
}

// lacks reports, without a read, whether it is certain that none of a file's rows in [from, to) passes.
func (p *part) lacks(m *index.Member, from, to int64) bool {
	return p.refutedBy(func(a *index.Answer) bool { return a.Lacks(m, from, to) })
}

// refutedBy reports whether no row passes, given which answers have none.
func (p *part) refutedBy(empty func(*index.Answer) bool) bool {
	if p.children == nil {
		return p.answer != nil && empty(p.answer)
	}
	for i := range p.children {
		if p.children[i].refutedBy(empty) == (p.node.Op == predicate.And) {
			return p.node.Op == predicate.And
		}
	}
	return p.node.Op == predicate.Or
}

// evaluate returns the candidate rows for which p may be true. Unless p is exact,
// it also returns the rows for which p is surely true, the proven ones included.
func (e *evidence) evaluate(p *part, proven selection.Selection) (rows, sure selection.Selection, err error) {
	if err := p.load(); err != nil {
		return nil, nil, err
	}
	const windowRows = 1 << 20
	g, exact, member := e.plan, p.exact(), e.fileIndex.member
	if p.answer != nil && p.answer.Few() && p.answer.Section.Grain == 0 {
		for inFile := range p.answer.Listed(member, g.FirstRow, g.FirstRow+e.group.Rows) {
			if row := inFile - g.FirstRow; g.Rows.Next(row) == row {
				rows = rows.Append(row, row+1)
			}
		}
		return rows, nil, nil
	}
	for from := g.Rows.Next(0); from >= 0 && err == nil; {
		_, to := g.Rows.Hull(from, from+windowRows)
		n := int(to - from)
		if !p.lacks(member, g.FirstRow+from, g.FirstRow+to) {
			err = e.withBitmaps(n, func(may, certain selection.Bitmap) error {
				if err := e.fill(p, may, certain, g.FirstRow+from, n); err != nil {
					return err
				}
				if !exact {
					return e.withBitmaps(n, func(inPlay, before selection.Bitmap) error {
						may.And(g.Rows.Window(inPlay, from, n))
						certain.Or(proven.Window(before, from, n))
						certain.And(may)
						rows, sure = rows.AppendBitmap(from, may), sure.AppendBitmap(from, certain)
						return nil
					})
				}
				may.And(g.Rows.Window(certain, from, n))
				rows = rows.AppendBitmap(from, may)
				return nil
			})
		}
		from = g.Rows.Next(to)
	}
	return rows, sure, err
}

// fill overwrites may and sure with n of the file's rows from base on.
func (e *evidence) fill(p *part, may, sure selection.Bitmap, base int64, n int) error {
	if p.answer != nil {
		err := p.answer.Fill(may, e.fileIndex.member, base, n)
		if p.answer.Exact() {
			copy(sure, may)
		} else {
			clear(sure)
		}
		return err
	}
	and := p.node.Op == predicate.And
	may.Fill(n, and || p.children == nil)
	sure.Fill(n, and && p.children != nil)
	if p.children == nil {
		return nil
	}
	return e.withBitmaps(n, func(childMay, childSure selection.Bitmap) error {
		for i := range p.children {
			if err := e.fill(&p.children[i], childMay, childSure, base, n); err != nil {
				return err
			}
			if and {
				may.And(childMay)
				sure.And(childSure)
			} else {
				may.Or(childMay)
				sure.Or(childSure)
			}
		}
		return nil
	})
}

// withBitmaps calls use with two bitmaps of n rows, which are not cleared.
func (e *evidence) withBitmaps(n int, use func(a, b selection.Bitmap) error) error {
	words := selection.Words(n)
	buf, err := e.group.File.Budget.Get(16 * words)
	if err != nil {
		return err
	}
	defer e.group.File.Budget.Put(buf)
	both := selection.Bitmap(kernel.As[uint64](buf))
	return use(both[:words], both[words:])
}
