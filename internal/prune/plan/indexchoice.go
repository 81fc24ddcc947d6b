package plan

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/prune/index"
)

// quickSearch is what may be spent on any test, just to learn how many rows pass.
const quickSearch = 50e3

// estimate returns the part of the segment's rows that pass a step, where its index tells that cheaply.
func (e *evidence) estimate(step *Step) float64 {
	if len(e.plan.Steps) == 1 || !indexable(step.Node) {
		return step.Share
	}
	for _, kind := range [...]index.Kind{index.Values, index.Trigrams} {
		if l := e.fileIndex.lookup(step.Node, kind); l != nil && (l.searchCost < quickSearch || l.answer.Load() != nil) {
			if a := e.search(l); a != nil {
				return max(e.share(a), 1e-12)
			}
		}
	}
	return step.Share
}

func (e *evidence) share(a *index.Answer) float64 { return a.Rows / float64(max(1, e.fileIndex.Rows)) }

// guess returns the step's Share, or without evidence a usual share. The
// values of an = or an IN that no dictionary knows are most often unique keys.
func (s *Step) guess() float64 {
	switch {
	case s.Share > 0:
		return s.Share
	case indexable(s.Node) && s.Node.Test.ListsValues():
		return 1e-4
	}
	return 0.5
}

// choose returns the answer to use for a test in this row group, or nil to test its rows.
func (e *evidence) choose(step *Step, n *predicate.Node, others []Step) *index.Answer {
	x := e.fileIndex
	lookups := e.Indexes.lookupsOf(x.segmentIndex, n)
	if len(lookups) == 0 && n.Op != predicate.Keyed {
		e.Trace.note(step, Index, "the column has no index that serves this condition")
	}
	if i := slices.IndexFunc(lookups, func(l *lookup) bool { return l.whole.Load() }); i >= 0 {
		return lookups[i].answer.Load()
	}
	for _, l := range lookups {
		var use bool
		var why func() string
		switch e.Indexes.Policy {
		case Always:
			use, why = true, func() string { return "the policy is always" }
		case Scale:
			use, why = e.Indexes.byScale(x.segmentIndex, l)
		default:
			use, why = e.byCost(step, l, others)
		}
		if use && e.search(l) == nil || x.failed() {
			return nil
		}
		if e.Trace != nil {
			e.Trace.chose(step, e.group.File.Name(), e.plan.Index, use, x.describe(l)+why())
		}
		if use {
			l.paid.Store(true)
			return l.answer.Load()
		}
	}
	return nil
}

// byScale chooses by Druid's rule: an index is used unless the test spans too many distinct
// values for the segment's rows. Lists of values and trigrams always use their index.
func (ix *Indexes) byScale(x *segmentIndex, l *lookup) (bool, func() string) {
	values, scale, subject, flag := l.section.Distinct(), ix.PredicateScale, "the column has", "predicate"
	if l.section.Kind == index.Trigrams || l.class == predicate.Points {
		return true, func() string { return "no scale applies to such a lookup" }
	}
	if l.class == predicate.Ranges {
		a := ix.search(x, l)
		if a == nil {
			return false, nil
		}
		values, scale, subject, flag = a.Values, ix.RangeScale, "the range has", "range"
	}
	rows := x.Rows
	most := math.Ceil(scale * float64(rows))
	use := float64(values) <= most
	return use, func() string {
		relation := map[bool]string{true: "within", false: "above"}[use]
		return fmt.Sprintf("%s %s, %s the %.0f that a %s scale of %v allows for %s", subject, draw.Counted(values, "distinct value"), relation, most, flag, scale, draw.Counted(rows, "row"))
	}
}

// byCost weighs this row group's part of the lookup against testing its rows in play.
func (e *evidence) byCost(step *Step, l *lookup, others []Step) (bool, func() string) {
	a := l.answer.Load()
	if a != nil && a.Few() && l.paid.Load() {
		return true, func() string { return "its rows are at hand" }
	}
	m := e.model(step, l.test, others)
	if a == nil {
		// A search is a gamble: the rows that it finds may cost too much as well.
		if search, scan := m.shared(l.searchCost, 0), m.byScan(0); l.searchCost > quickSearch && search > scan/2 {
			return false, func() string { return m.compare("searching it", search, scan) }
		}
		if a = e.search(l); a == nil {
			return false, nil
		}
	}
	share := e.share(a)
	from, to := e.plan.Rows.Hull(0, e.group.Rows)
	cost := m.afterIndex(share, a)
	if !a.Few() {
		cost += a.Cost.Window(to-from, e.fileIndex.Rows) + windowCost*float64(to-from) + selectionCost*m.rows
	}
	scan := m.byScan(share)
	if !l.paid.Load() { // this choice is the whole segment's, so one unusual group must not make it
		cost += m.shared(a.Cost.Once, share)
		scan = min(scan, float64(l.scanNanos.Add(int64(scan)))/float64(l.scans.Add(1)))
	}
	return cost < scan, func() string { return m.compare("the index", cost, scan) }
}

func (m *model) compare(what string, cost, scan float64) string {
	return fmt.Sprintf("with %s in play in row group %d, %s takes about %v and a scan %v", draw.Counted(int64(m.rows), "row"), m.plan.Index, what, roughly(cost), roughly(scan))
}

func roughly(nanos float64) string {
	return time.Duration(nanos).Round(time.Duration(max(1, math.Pow(10, math.Floor(math.Log10(max(nanos, 1)))-1)))).String()
}

// describe says what is known of a lookup's size.
func (x *segmentIndex) describe(l *lookup) string {
	a, name, rows := l.answer.Load(), l.section.Name, x.Rows
	switch {
	case a == nil:
		return name + ": "
	case a.Exact():
		return fmt.Sprintf("%s: %d of %s and %.0f of %s match; ", name, a.Values, draw.Counted(l.section.Distinct(), "value"), a.Rows, draw.Counted(rows, "row"))
	case l.section.Kind == index.Values:
		return fmt.Sprintf("%s: its coarse keys or rows leave about %.0f of %s to verify; ", name, a.Rows, draw.Counted(rows, "row"))
	}
	return fmt.Sprintf("%s: %s leave about %.0f of %s to verify; ", name, draw.Counted(a.Values, "trigram"), math.Ceil(a.Rows), draw.Counted(rows, "row"))
}
