package winnow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/plan"
	"github.com/winnow/winnow/internal/scan"
)

// ExplainOptions say what to explain.
type ExplainOptions struct {
	// Analyze runs the scan and discards its rows. Without it only metadata is read.
	Analyze bool
	// Count explains Count and not Scan.
	Count bool
}

// Explanation is the plan that a query runs.
type Explanation struct {
	Analyzed bool     `json:"analyzed"`
	Columns  []string `json:"columns"`
	// Filters has the filter's conjuncts, as they were written.
	Filters []FilterPlan `json:"filters"`
	// Order is nil for a query without one.
	Order *OrderPlan `json:"order,omitempty"`
	// Files has those that were opened, by path.
	Files []FilePlan `json:"files"`
	// Metrics are those of planning alone, unless Analyzed.
	Metrics Metrics `json:"metrics"`
}

// FilterPlan says how a conjunct is decided.
type FilterPlan struct {
	Expr string `json:"expr"`
	// Strategy is "metadata" when no row is tested; "index" when sidecars answer it, or
	// find its candidates, in every row group that pruning leaves; "scan" when rows
	// are tested in every one; and otherwise "mixed".
	Strategy string      `json:"strategy"`
	Reason   string      `json:"reason"`
	Stages   []StagePlan `json:"stages"`
}

// OrderPlan says how the top rows are found.
type OrderPlan struct {
	By    string `json:"by"`
	Limit int64  `json:"limit"`
	// Reasons say where bounds steer the search, and why elsewhere they cannot.
	Reasons []string `json:"reasons"`
}

// StagePlan is what one stage did with a conjunct.
type StagePlan struct {
	Stage Stage `json:"stage"`
	// Pruned and Proven count the row groups in which no row, or every row, passes.
	// Pruned also counts the folders, manifests and files that were ruled out.
	Pruned int `json:"pruned"`
	Proven int `json:"proven"`
	// Reason puts that in words, or says why the stage pruned nothing.
	Reason string `json:"reason"`
}

// FilePlan lists the row groups of a file that the scan reached.
type FilePlan struct {
	Path      string         `json:"path"`
	RowGroups []RowGroupPlan `json:"row_groups"`
}

// RowGroupPlan is what becomes of a row group.
type RowGroupPlan struct {
	Index int `json:"index"`
	// Outcome is the metric that counts it, less "row_groups_": "read",
	// "answered_metadata", "pruned_statistics" and so on.
	Outcome string `json:"outcome"`
	Rows    int64  `json:"rows"`
	// CandidateRows are those that metadata does not rule out.
	CandidateRows int64 `json:"candidate_rows"`
}

var outcomeNames = map[plan.Outcome]string{
	metrics.GroupsRead:             "read",
	metrics.GroupsAnsweredMetadata: "answered_metadata",
	metrics.GroupsPrunedStatistics: "pruned_statistics",
	metrics.GroupsPrunedBloom:      "pruned_bloom_filter",
	metrics.GroupsPrunedDictionary: "pruned_dictionary",
	metrics.GroupsPrunedPageIndex:  "pruned_page_index",
	metrics.GroupsPrunedIndex:      "pruned_index",
	metrics.GroupsPrunedCache:      "pruned_cache",
	metrics.GroupsPrunedLimit:      "pruned_limit",
}

// Explain shows what a query reads, what it skips, and why.
func (d *Dataset) Explain(ctx context.Context, q Query, opts ExplainOptions) (*Explanation, error) {
	s, err := d.start(ctx, q, scan.Query{Count: opts.Count, PlanOnly: !opts.Analyze}, true)
	if err == nil {
		err = s.drain()
	}
	if err != nil {
		return nil, err
	}
	e := &Explanation{Analyzed: opts.Analyze, Columns: []string{}, Filters: []FilterPlan{}, Files: []FilePlan{}, Metrics: s.Metrics()}
	if !opts.Analyze {
		e.Metrics.RowsReturned = 0
	}
	for i := 0; i < s.Schema().NumFields() && !opts.Count; i++ {
		e.Columns = append(e.Columns, s.Schema().Field(i).Name)
	}
	for i, term := range s.filter.Terms {
		f := FilterPlan{Expr: clip(term.String(), 500)}
		var stages []plan.StageReport
		f.Strategy, f.Reason, stages = s.trace.Report(i, d.disabled)
		for _, stage := range stages {
			f.Stages = append(f.Stages, StagePlan{Stage(stage.Stage.String()), stage.Pruned, stage.Proven, stage.Summary})
		}
		e.Filters = append(e.Filters, f)
	}
	if by, reasons := s.scan.ExplainOrder(); by != "" {
		e.Order = &OrderPlan{by, *q.Limit, append([]string{}, reasons...)}
	}
	for _, path := range slices.Sorted(maps.Keys(s.trace.Files)) {
		f := FilePlan{Path: path}
		for _, g := range s.trace.Files[path] {
			f.RowGroups = append(f.RowGroups, RowGroupPlan{g.Index, outcomeNames[g.Outcome], g.Rows, g.Candidates})
		}
		slices.SortFunc(f.RowGroups, func(a, b RowGroupPlan) int { return cmp.Compare(a.Index, b.Index) })
		e.Files = append(e.Files, f)
	}
	return e, nil
}

func clip(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// String gives the plan as text for people.
func (e *Explanation) String() string {
	var text strings.Builder
	line := func(format string, args ...any) {
		// Names and literals are the user's, and must not steer a terminal.
		text.WriteString(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return unicode.ReplacementChar
			}
			return r
		}, fmt.Sprintf(format, args...)) + "\n")
	}
	m := &e.Metrics
	line("columns     %s", cmp.Or(clip(strings.Join(e.Columns, ", "), 200), "none"))
	if m.ManifestsTotal > 0 {
		line("manifests   %d opened of %d, and %d sidecars", m.ManifestsOpened, m.ManifestsTotal, m.ManifestSidecarsOpened)
	}
	line("files       %d planned of %d listed", m.FilesPlanned, m.FilesTotal)
	line("row groups  %d", m.RowGroupsTotal)
	for _, each := range []struct {
		n    int64
		fate string
	}{
		{m.RowGroupsPrunedStatistics, "pruned by statistics"}, {m.RowGroupsPrunedCache, "pruned by the condition cache"},
		{m.RowGroupsPrunedBloomFilter, "pruned by bloom filter"}, {m.RowGroupsPrunedDictionary, "pruned by dictionary"},
		{m.RowGroupsPrunedPageIndex, "pruned by page index"}, {m.RowGroupsPrunedIndex, "pruned by index"},
		{m.RowGroupsPrunedLimit, "not reached, for the limit"},
		{m.RowGroupsAnsweredMetadata, "answered from metadata"}, {m.RowGroupsRead, "read"},
	} {
		if each.n > 0 || each.fate == "read" {
			line("  %8d  %s", each.n, each.fate)
		}
	}
	for _, f := range e.Filters {
		line("")
		line("filter %s  [%s]", clip(f.Expr, 120), f.Strategy)
		for _, stage := range f.Stages {
			line("  %-16s %s", stage.Stage, stage.Reason)
		}
	}
	if o := e.Order; o != nil {
		line("")
		line("order by %s, limit %d", clip(o.By, 120), o.Limit)
		for _, reason := range o.Reasons {
			line("  %s", reason)
		}
	}
	const mostShown = 10
	shown := int64(0)
	for _, f := range e.Files {
		for _, g := range f.RowGroups {
			if g.Outcome == "read" && shown < mostShown {
				if shown++; shown == 1 {
					line("")
				}
				line("read %s, row group %d: %d of %d rows", f.Path, g.Index, g.CandidateRows, g.Rows)
			}
		}
	}
	if m.RowGroupsRead > shown {
		line("and %d more row groups", m.RowGroupsRead-shown)
	}
	if e.Analyzed {
		text.WriteString("\n" + m.String())
	}
	return text.String()
}
