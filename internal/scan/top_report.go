package scan

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/plan"
)

// orderReport counts, for explain, the row groups that statistics left, by
// what is known of the order's first column in them. It does nothing on nil.
type orderReport struct{ bounded, hidingNaN, unbounded, computed atomic.Int64 }

func (r *orderReport) note(t *fileTask, g *plan.Group) {
	if r == nil {
		return
	}
	lead := &t.binding.order[0]
	summary := t.summary(g, lead.Field.Leaf)
	switch _, known := lead.AppendBound(nil, summary); {
	case lead.Field.Leaf == nil || summary.Has(parquet.OnlyNulls):
		r.bounded.Add(1)
	case lead.HidesNaN(summary):
		r.hidingNaN.Add(1)
	case known:
		r.bounded.Add(1)
	default:
		r.unbounded.Add(1)
	}
}

// ExplainOrder says how a traced scan found its top rows. It is empty without an order.
func (s *Scan) ExplainOrder() (by string, reasons []string) {
	if s.report == nil {
		return "", nil
	}
	terms := make([]string, len(s.order))
	for i, c := range s.order {
		terms[i] = c.String()
	}
	add := func(n *atomic.Int64, noun, rest string) {
		if n := n.Load(); n == 1 {
			reasons = append(reasons, fmt.Sprintf("1 %s: %s", noun, rest))
		} else if n > 1 {
			reasons = append(reasons, fmt.Sprintf("%d %ss: %s", n, noun, rest))
		}
	}
	add(&s.report.bounded, "row group", "visited best bound first, until the last row so far beats the rest")
	add(&s.report.hidingNaN, "row group", "a NaN would come first and the writer did not rule it out, so maxima prune nothing; --assume-no-nan lets them")
	add(&s.report.unbounded, "row group", "the bounds of "+s.order[0].Name+" are absent, disabled or cannot be trusted, so they prune nothing")
	if reasons != nil {
		reasons = append(reasons, "other columns are read only for the rows that win")
	}
	add(&s.report.computed, "section", "rows are ranked after merging or casting, with all their columns")
	if s.query.PlanOnly && reasons != nil {
		reasons = append(reasons, "what the limit prunes depends on the rows; --analyze shows it")
	}
	return strings.Join(terms, ", "), reasons
}
