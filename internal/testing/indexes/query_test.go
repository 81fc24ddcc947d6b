package indexes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

var policies = []string{"auto", "always", "scale"}

// query checks a random query against a scan without indexes, and against the naive evaluator.
func (m *mix) query() {
	v := m.view()
	v.opts.IndexPolicy = pick(m.dice, policies...)
	where := m.filter(v)
	matches := slices.DeleteFunc(slices.Clone(v.rows), func(row record) bool { return where.holds(row) != yes })
	ask := pick(m.dice, m.checkScan, m.checkScan, m.checkScan, m.checkCount, m.checkTop)
	got, err := ask(v, winnow.Query{Where: where.sql}, matches)
	if err != nil {
		m.t.Fatalf("%v under %s, where %s: %v", v, v.opts.IndexPolicy, where.sql, err)
	}
	for _, warning := range got.warnings {
		if strings.Contains(warning, "damaged") {
			m.t.Fatalf("%v, where %s: %s", v, where.sql, warning)
		}
	}
	m.tally[v.opts.IndexPolicy]++
	if got.prunedByIndex() {
		m.tally[v.opts.IndexPolicy+" pruned"]++
	}
	if got.FilesPrunedIndex > 0 {
		m.tally["files pruned"]++
	}
}

func (m *mix) filter(v view) condition {
	for {
		rows := pick(m.dice, v.rows, v.rows, v.rows, m.past)
		if len(rows) == 0 {
			continue
		}
		where := filters{m.dice, rows}.condition(pick(m.dice, 0, 0, 0, 1, 1, 2))
		if v.hasExtra || !strings.Contains(where.sql, "extra") {
			return where
		}
	}
}

// dataset opens a view with an empty cache, or with the engine's, or returns the dataset of an earlier query.
func (m *mix) dataset(v view) *winnow.Dataset {
	if m.oneIn(4) {
		return open(m.t, v.source, v.opts)
	}
	name := fmt.Sprint(v.source, v.opts)
	if m.datasets[name] == nil || m.oneIn(4) {
		d, err := m.engine.Open(m.t.Context(), v.opts, v.source)
		if err != nil {
			m.t.Fatal(err)
		}
		m.datasets[name] = d
	}
	return m.datasets[name]
}

// scanBothWays scans with indexes and without, and returns the former's result if the two agree.
func (m *mix) scanBothWays(v view, q winnow.Query, inOrder bool) (result, error) {
	got, err := tryScan(m.t.Context(), m.dataset(v), q)
	if err != nil {
		return got, err
	}
	want, err := tryScan(m.t.Context(), open(m.t, v.source, withoutIndex(v.opts)), q)
	if err != nil {
		return got, fmt.Errorf("without indexes: %w", err)
	}
	if err := got.differs(want, inOrder); err != nil {
		return got, fmt.Errorf("columns %q, order %q: %w", q.Columns, q.OrderBy, err)
	}
	return got, nil
}

func (m *mix) checkScan(v view, q winnow.Query, matches []record) (result, error) {
	q.Columns = pick(m.dice, nil, nil, []string{"id"}, []string{"k", "id", "tags"}, []string{"id", "_file", "_row", "email"})
	got, err := m.scanBothWays(v, q, v.inOrder)
	if err != nil {
		return got, err
	}
	return got, firstDifference(slices.Sorted(slices.Values(got.ids())), slices.Sorted(slices.Values(result{rows: matches}.ids())))
}

func (m *mix) checkCount(v view, q winnow.Query, matches []record) (got result, err error) {
	q.OnWarning = func(message string) { got.warnings = append(got.warnings, message) }
	count, metrics, err := m.dataset(v).Count(m.t.Context(), q)
	got.Metrics = metrics
	if err == nil && count != int64(len(matches)) {
		err = fmt.Errorf("counted %d rows, want %d", count, len(matches))
	}
	return got, err
}

// checkTop selects columns that are alike in all files, since a limit decides which files give the schema.
func (m *mix) checkTop(v view, q winnow.Query, matches []record) (result, error) {
	limit := pick(m.dice, 1, 3, 50)
	q.Columns, q.Limit = []string{"id", "trace"}, new(int64(limit))
	if !v.inOrder || !m.oneIn(3) {
		by := pick(m.dice, "id", "key", "trace")
		q.OrderBy = by + " desc, id"
		slices.SortFunc(matches, func(a, b record) int { return cmp.Or(descending(a[by], b[by]), order(a["id"], b["id"])) })
	}
	got, err := m.scanBothWays(v, q, true)
	if err != nil {
		return got, err
	}
	return got, firstDifference(got.ids(), result{rows: matches[:min(limit, len(matches))]}.ids())
}

// descending puts nulls last.
func descending(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(truthOf(a == nil), truthOf(b == nil))
	}
	return order(b, a)
}
