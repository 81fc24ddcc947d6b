package plan

import (
	"slices"

	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/predicate"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/selection"
)

// File is the planning of one file's row groups from its footer, a block at a time.
type File struct {
	planner  *Planner
	footer   *parquet.Footer
	steps    []Step
	possible bool

	// The row groups from next up to end are still to be planned.
	next, end int
}

// File starts on a file. constant gives the value of a virtual column other than _row.
func (p *Planner) File(footer *parquet.Footer, constant func(*parquet.Leaf) []byte) File {
	steps := make([]Step, len(p.Conjuncts))
	for i, c := range p.Conjuncts {
		steps[i].Conjunct = c
	}
	f := File{planner: p, footer: footer, end: len(footer.GroupRows)}
	// A condition such as int8 = 1000 is left to statistics, since it fails by the bounds of the column's type.
	if slices.ContainsFunc(p.Conjuncts, func(c predicate.Conjunct) bool { return c.Node.Op == predicate.False }) && !p.Disabled.Has(Statistics) {
		f.steps, f.possible = steps, true
		return f
	}
	f.steps, f.possible = p.narrow(steps, Partition, func(_ *Step, test *predicate.Test) (predicate.Verdict, string) {
		if !test.Field.Virtual() || test.Field.Leaf == schema.RowField.Leaf || p.Disabled.Has(Partition) {
			return predicate.Unknown, ""
		}
		return test.Prove(test.Field.Leaf.SummaryOf(constant(test.Field.Leaf)), predicate.Unknown), ""
	})
	return f
}

// Within leaves out all row groups but those from first up to end, as a split of the file does.
func (f *File) Within(first, end int) { f.next, f.end = max(f.next, first), min(f.end, end) }

// Left returns the number of row groups that have not been planned.
func (f *File) Left() int { return max(0, f.end-f.next) }

// NextBlock applies statistics to the next block of row groups. It appends
// those that survive to dst, and counts the others. With a Trace it appends them all.
func (f *File) NextBlock(dst []Group, counters *metrics.Counters) []Group {
	p, block, first := f.planner, f.next/parquet.BlockGroups, f.next
	f.next = min(f.end, (block+1)*parquet.BlockGroups)
	groupRows := f.footer.GroupRows[first:f.next]
	var g Group
	if block > 0 {
		g.FirstRow = f.footer.BlockEnds[block-1]
	}
	for _, rows := range f.footer.GroupRows[block*parquet.BlockGroups : first] {
		g.FirstRow += rows
	}

	at, endRow := -1, f.footer.BlockEnds[block] // the whole block comes first
	byStatistics := func(_ *Step, test *predicate.Test) (predicate.Verdict, string) {
		var s parquet.Summary
		switch {
		case test.Field.Leaf == schema.RowField.Leaf:
			s = parquet.Summary{Facts: parquet.HasMin | parquet.HasMax | parquet.NoNulls, Min: g.FirstRow, Max: endRow - 1}
		case test.Field.Virtual():
		case at < 0:
			s = f.footer.BlockSummary(block, test.Field.Leaf)
		default:
			s = f.footer.GroupSummary(first+at, test.Field.Leaf)
		}
		verdict := test.Prove(s, predicate.Unknown)
		if verdict != predicate.Unknown || p.Trace == nil {
			return verdict, ""
		}
		return verdict, whyUnproven(test, s)
	}
	steps := f.steps
	if len(groupRows) > 2 && f.possible && p.Trace == nil && !p.Disabled.Has(Statistics) && endRow > g.FirstRow {
		var possible bool
		if steps, possible = p.narrow(steps, Statistics, byStatistics); !possible {
			counters.Add(metrics.GroupsPrunedStatistics, int64(len(groupRows)))
			return dst
		}
	}

	var pruned int64
	begin, peers := len(dst), 0
	for at = range groupRows {
		g.Index, g.Outcome, g.Rows, g.Steps = first+at, metrics.GroupsRead, nil, steps
		if endRow = g.FirstRow + groupRows[at]; !f.possible {
			g.prune(Partition)
		} else if groupRows[at] == 0 {
			g.prune(Statistics)
			if p.Disabled.Has(Statistics) || len(steps) == 0 {
				g.Outcome = metrics.GroupsAnsweredMetadata
			}
		}
		switch p.apply(&g, Statistics, byStatistics); {
		case g.Outcome == metrics.GroupsRead:
			g.Rows, peers = selection.All(groupRows[at]), peers+1
			dst = append(dst, g)
		case p.Trace != nil || g.Outcome != metrics.GroupsPrunedStatistics:
			dst = append(dst, g)
		default:
			pruned++
		}
		g.FirstRow = endRow
	}
	for i := begin; i < len(dst); i++ {
		dst[i].Peers = peers
	}
	counters.Add(metrics.GroupsPrunedStatistics, pruned)
	return dst
}

const nanMayMatch = "NaN would match and the writer did not rule it out; --assume-no-nan does"

// whyUnproven says why a summary did not settle a test.
func whyUnproven(test *predicate.Test, s parquet.Summary) string {
	switch {
	case test.OnValues() != predicate.Unknown:
		return "the null counts are absent, untrusted, or show both nulls and values"
	case s.Has(parquet.Unconfirmed):
		return "Polars' float bounds hold only if its page index confirms them"
	case s.Facts&(parquet.HasMin|parquet.HasMax) == 0:
		return "the bounds are absent or cannot be trusted"
	case test.Field.Leaf.Domain.Float() && !s.Has(parquet.NoNaN):
		if s.Facts |= parquet.NoNaN; test.Prove(s, predicate.Unknown) == predicate.NoRow {
			return nanMayMatch
		}
	}
	if test.IsPattern() {
		return "bounds say nothing of a pattern beyond its prefix"
	}
	return "the bounds admit a match"
}

// summary returns a group's statistics for a stored column, if they may be used.
func (e *evidence) summary(test *predicate.Test) parquet.Summary {
	if e.Disabled.Has(Statistics) {
		return parquet.Summary{}
	}
	return e.group.File.Footer.GroupSummary(e.group.Index, test.Field.Leaf)
}

// confirmBounds uses the bounds that hold only if no page was left out of them.
// It looks at the column index only where they would prove something.
func (e *evidence) confirmBounds() {
	if !e.group.File.Footer.Writer.DropsNaNPages {
		return
	}
	e.apply(e.plan, Statistics, func(_ *Step, test *predicate.Test) (predicate.Verdict, string) {
		c, _ := e.chunk(test)
		if c == nil {
			return predicate.Unknown, ""
		}
		s := e.summary(test)
		verdict := test.Prove(s.Confirmed(), predicate.Unknown)
		if verdict == predicate.Unknown {
			return verdict, ""
		}
		var index *parquet.ColumnIndex
		if _, index, e.err = c.PageSummaries(); index == nil || index.HidesValues {
			return predicate.Unknown, ""
		}
		return verdict, ""
	})
}
