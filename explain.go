package winnow

import (
	"context"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/exec/scan"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/front/explain"
	"github.com/winnow/winnow/internal/prune/plan"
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
	// Funnel goes from the files down to the rows.
	Funnel []FunnelStep `json:"funnel"`
	// FoldersPruned were ruled out by their names, so their files are counted nowhere.
	FoldersPruned int64 `json:"folders_pruned"`
	// Filters has the filter's conjuncts, as they were written.
	Filters []FilterPlan `json:"filters"`
	// Order is nil for a query without one.
	Order *OrderPlan `json:"order,omitempty"`
	// Files has those that were opened, by path.
	Files []FilePlan `json:"files"`
	// Metrics are those of planning alone, unless Analyzed.
	Metrics Metrics `json:"metrics"`
}

// FunnelStep is how much is left at one level.
type FunnelStep struct {
	// Unit is, in order: for a Paimon table "manifests", that were opened; "files",
	// that were opened; "columns", that the query names; "row groups", that were read;
	// "pages", of data that were used; and "rows", that were returned. Without
	// Analyze, "candidate rows" stands for the last two.
	Unit string `json:"unit"`
	Kept int64  `json:"kept"`
	// Total is what Kept is a part of, or nil if that is unknown. For pages it counts
	// those of the columns and row groups kept, and for rows those of the files kept.
	Total *int64 `json:"total"`
	// Bytes is the stored size of what is left, for rows that of their Arrow buffers, or nil.
	Bytes *int64 `json:"bytes"`
}

// FilterPlan says how a conjunct is decided.
type FilterPlan struct {
	Expr string `json:"expr"`
	// Strategy is "metadata" when no row is tested; "index" when indexes answer it, or
	// find its candidates, in every row group that pruning leaves; "scan" when rows
	// are tested in every one; and otherwise "mixed".
	Strategy string `json:"strategy"`
	Reason   string `json:"reason"`
	// Notes say how its expressions are tested, as by a range of their column or once for each dictionary entry.
	Notes  []string    `json:"notes,omitempty"`
	Stages []StagePlan `json:"stages"`
	// Advice is empty unless it pruned nothing or little.
	Advice []Advice `json:"advice,omitempty"`
}

// Advice is one reason why a conjunct pruned nothing or little, and what to do about it.
type Advice struct {
	// Kind names the cause for programs, as in "not_sorted", "dictionary_fallback",
	// "no_page_index", "no_bloom_filter", "nan_counts_missing" or "no_index". More may be added.
	Kind string `json:"kind"`
	// Column is as a filter writes it, and empty if the cause lies in no one column.
	// For an index there may be several, with commas between them.
	Column string `json:"column,omitempty"`
	Cause  string `json:"cause"`
	// Mend is empty where nothing would help.
	Mend string `json:"mend,omitempty"`
	// Command, if there is one, carries out the mend in a POSIX shell. It holds no credentials.
	Command string `json:"command,omitempty"`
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

// FilePlan lists the row groups of a file that the scan opened.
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

// Explain shows what a query reads, what it skips, and why.
func (d *Dataset) Explain(ctx context.Context, q Query, opts ExplainOptions) (*Explanation, error) {
	asked := scan.Query{Sink: scan.Batches, PlanOnly: !opts.Analyze}
	if opts.Count {
		asked.Sink = scan.Count
	}
	env := d.newEnv(ctx, q.OnWarning)
	s, err := d.start(env, q, &asked, true)
	if err != nil {
		return nil, err
	}
	trace := env.Trace
	run := explain.Run{Trace: trace, Counters: env.Metrics}
	resultBytes, err := s.measure()
	if err != nil {
		return nil, err
	}
	e := &Explanation{Analyzed: opts.Analyze, Columns: []string{}, Filters: []FilterPlan{}, Files: []FilePlan{}, Metrics: s.Metrics()}
	if opts.Analyze {
		run.Pages = &trace.Pages
	} else {
		e.Metrics.RowsReturned = 0
	}
	if !opts.Count {
		run.ResultBytes = &resultBytes
		e.Columns = schema.ArrowNames(s.Schema().Fields())
	}
	e.Funnel = lists.Map(run.Funnel(), func(step explain.Step) FunnelStep { return FunnelStep(step) })
	e.FoldersPruned = max(0, trace.PathsPruned.Load()-(e.Metrics.FilesTotal-e.Metrics.FilesPlanned))
	for i, term := range asked.Filter.Terms {
		e.Filters = append(e.Filters, d.filterPlan(trace, i, term.String()))
	}
	if by, reasons := s.inner().Scan().ExplainOrder(); by != "" {
		e.Order = &OrderPlan{by, *q.Limit, append([]string{}, reasons...)}
	}
	for _, path := range slices.Sorted(maps.Keys(trace.Sizes)) {
		f := FilePlan{Path: path, RowGroups: []RowGroupPlan{}}
		for _, g := range run.Groups(path) {
			f.RowGroups = append(f.RowGroups, RowGroupPlan{g.Index, explain.OutcomeName(g.Outcome), g.Rows, g.Candidates})
		}
		e.Files = append(e.Files, f)
	}
	return e, nil
}

// measure runs a scan to its end, and returns the size of its batches.
func (s *Scanner) measure() (bytes int64, err error) {
	defer s.Close()
	for s.Next() {
		batch := s.RecordBatch()
		for i := 0; batch != nil && i < int(batch.NumCols()); i++ {
			bytes += int64(batch.Column(i).Data().SizeInBytes())
		}
	}
	return bytes, s.Err()
}

func (d *Dataset) filterPlan(trace *plan.Trace, term int, text string) FilterPlan {
	f := FilterPlan{Expr: draw.Clip(text, 500), Notes: trace.Notes(term)}
	var stages []plan.StageReport
	f.Strategy, f.Reason, stages = trace.Report(term, d.session.Disabled)
	for _, stage := range stages {
		f.Stages = append(f.Stages, StagePlan{Stage(stage.Stage.String()), stage.Pruned, stage.Proven, stage.Summary})
	}
	for _, advice := range d.adviser().Advise(trace.Remains(term)) {
		f.Advice = append(f.Advice, Advice(advice))
	}
	return f
}

func (d *Dataset) adviser() *explain.Adviser {
	s := d.session
	builder := explain.Builder{Sources: d.sources, IndexDir: option.IndexDir.In(s.Options), Storage: option.Storage.In(s.Options), Flags: s.Options.RepeatedFlags()}
	builder.Catalog = option.CatalogOptions.In(s.Options)
	return &explain.Adviser{Disabled: s.Disabled, Policy: s.IndexRules.Policy, Format: s.Table.Format, Builder: builder}
}
