package proof

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

var policies = []string{"auto", "always", "never", "scale"}

// TestRandomScansWithIndexes is TestRandomScans with some columns indexed, and each query run under every policy.
func TestRandomScansWithIndexes(t *testing.T) {
	const usualCases = defaultCases / 3
	first, cases := setting(t, "WINNOW_PROOF_SEED", 1), setting(t, "WINNOW_PROOF_CASES", usualCases)
	pruned, ran := map[string]int64{}, 0
	for seed := first; seed < first+cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			runIndexedCase(t, seed, pruned)
		})
	}
	t.Logf("files and row groups pruned by index: %v", pruned)
	for _, policy := range policies {
		if ran >= usualCases && (pruned[policy] == 0) != (policy == "never") {
			t.Errorf("under %s, indexes pruned %d files and row groups", policy, pruned[policy])
		}
	}
}

// index indexes most of the columns that can be.
func (t *table) index(test *testing.T, d dice, folder string) {
	opts := winnow.IndexOptions{Columns: []string{"id"}}
	for _, c := range t.columns[1:] {
		if c.Kind != tf.Leaf || c.subscript != "" {
			continue
		}
		if !d.oneIn(4) {
			opts.Columns = append(opts.Columns, t.selector(c))
		}
		if c.Type.Logical == tf.String && !d.oneIn(4) {
			opts.TextColumns = append(opts.TextColumns, t.selector(c))
		}
	}
	dataset, err := winnow.NewEngine(winnow.EngineOptions{}).Open(test.Context(), winnow.Options{}, folder)
	if err == nil {
		_, err = dataset.BuildIndexes(test.Context(), opts)
	}
	if err != nil {
		test.Fatalf("indexing %+v: %v", opts, err)
	}
}

func runIndexedCase(t *testing.T, seed int, pruned map[string]int64) {
	d := newDice(-seed)
	large, depths := seed%largeEvery == 0, []int{0, 0, 1, 1, 2, 3}
	if large {
		depths = depths[:4]
	}
	table := d.table(large)
	folder := table.write(t, d)
	table.index(t, d, folder)
	cache := winnow.NewCache(pick[int64](d, 0, 20<<10, 64<<20, 64<<20))
	for range filtersPerCase {
		c := table.filter(d, pick(d, depths...))
		var matches []int
		for row := range table.rows {
			if c.holds(row) == yes {
				matches = append(matches, row)
			}
		}
		r := table.run(d, c, matches)
		r.options.Disable = append(r.options.Disable, "condition-cache")
		if d.oneIn(4) {
			r.options.Disable = r.options.Disable[:len(r.options.Disable)-1] // one policy then meets what another left
		}
		r.options.SkipRangeIndexScale, r.options.SkipPredicateIndexScale = new(pick(d, 0, 0.01, 0.08, 1)), new(pick(d, 0, 0.01, 0.08, 1))
		var warnings []string
		r.query.OnWarning = func(message string) { warnings = append(warnings, message) }
		for _, i := range d.Perm(len(policies)) {
			r.options.IndexPolicy = policies[i]
			metrics, err := r.check(t.Context(), cache, folder)
			if err != nil || warnings != nil {
				t.Fatalf("%v\n%s\n%v", err, strings.Join(warnings, "\n"), r)
			}
			pruned[policies[i]] += metrics.FilesPrunedIndex + metrics.RowGroupsPrunedIndex
		}
	}
}
