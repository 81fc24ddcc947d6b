package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/prune/plan"
	"github.com/winnow/winnow/internal/table"
)

// Advice is a cause and its mend. winnow.Advice documents it.
type Advice struct {
	Kind    string
	Column  string
	Cause   string
	Mend    string
	Command string
}

// Adviser knows how a dataset was opened.
type Adviser struct {
	Disabled plan.Stages
	Policy   plan.Policy
	// Format is nil for plain files.
	Format  *table.Format
	Builder Builder
}

const (
	// commonShare is the part of the rows from which no layout would spare much.
	commonShare = 0.5
	// indexShare is the part beyond which matches are in every page, and cost an index as much as a scan.
	indexShare = 0.05
	// wellSeparated is the Separation from which a column counts as sorted.
	wellSeparated = 0.9
	// fewRows are tested in a fraction of a millisecond.
	fewRows = 50_000
)

// diagnosis gathers the advice on one conjunct.
type diagnosis struct {
	*Adviser
	*plan.Remains
	advice []Advice
}

func (d *diagnosis) add(kind, column, mend, cause string, args ...any) {
	d.advice = append(d.advice, Advice{Kind: kind, Column: column, Cause: fmt.Sprintf(cause, args...), Mend: mend})
}

// Advise says why a conjunct pruned nothing or little, which is to have spared fewer rows than it left.
func (a *Adviser) Advise(r *plan.Remains) []Advice {
	d := &diagnosis{Adviser: a, Remains: r}
	if r.Merged > 0 {
		d.add("merged", "", "compact the table",
			"in %s of files, rows must be merged or cast before they can be tested", draw.Plural(r.Merged, "set"))
	}
	nanMend := "if the data holds no NaN, pass " + option.AssumeNoNaN.String()
	if r.ButForNaN > 0 {
		d.add("nan_counts_missing", "", nanMend, "NaN counts are missing, and a NaN would match, which alone keeps %s", some(r.ButForNaN, r.Groups))
	} else if r.PagesButForNaN {
		d.add("nan_counts_missing", "", nanMend, "NaN counts are missing, and a NaN would match, which alone keeps some pages")
	}
	if r.Groups == 0 || r.RuledOut >= r.Rows || 2*r.ButForNaN > r.Groups {
		return d.advice
	}
	if run := r.Run; run != nil && d.share() >= commonShare {
		d.add("common", "", "", "%s of the rows tested pass, so there is little to skip", draw.Percent(d.share()))
		return d.advice
	}
	d.disabledStages()
	if len(r.Columns) == 0 && r.Expression == nil {
		d.add("condition", "", "AND it with a comparison of one column to a value", "no metadata or index can settle a condition of this kind")
	}
	slices.SortFunc(r.Columns, func(a, b *plan.ColumnRemains) int { return strings.Compare(a.Name, b.Name) })
	for _, c := range r.Columns {
		d.bounds(c)
		d.membership(c)
	}
	d.indexes()
	return d.advice
}

func (d *diagnosis) share() float64 { return float64(d.Run.Passed) / float64(max(1, d.Run.Tested)) }

// everywhere reports whether nearly every row group was seen to hold a match, so that nothing could prune it.
func (d *diagnosis) everywhere() bool {
	if d.Run == nil {
		return false
	}
	tested, matched := d.Run.Groups()
	return 10*matched >= 9*tested
}

// some counts row groups among those that are left.
func some(n, of int) string {
	switch {
	case of == 1:
		return "the one row group left"
	case n == of && n == 2:
		return "both row groups left"
	case n == of:
		return "all " + draw.Count(of) + " row groups left"
	}
	return draw.Count(n) + " of the " + draw.Count(of) + " row groups left"
}

// inPyarrow names a writer's option, where pyarrow could be the writer.
func (d *diagnosis) inPyarrow(option string) string {
	if d.Format != nil {
		return ""
	}
	return " (pyarrow: " + option + ")"
}

func (d *diagnosis) disabledStages() {
	var names []string
	for _, stage := range []plan.Stage{plan.Partition, plan.Statistics, plan.Bloom, plan.Dictionary, plan.PageIndex, plan.Index} {
		if d.Disabled.Has(stage) {
			names = append(names, stage.String())
		}
	}
	if names != nil {
		d.add("disabled", "", "take them out of "+option.Disable.String(), "these stages are disabled: %s", strings.Join(names, ", "))
	}
	if d.Policy == plan.Never {
		d.add("disabled", "", "leave out "+option.IndexPolicy.With("never"), "the index policy is never")
	}
}

// bounds explains statistics, of row groups and of pages.
func (d *diagnosis) bounds(c *plan.ColumnRemains) {
	spread, sortBy := &c.Spread, "write the data sorted by "+c.Name
	if d.Format != nil {
		sortBy = d.Format.HowToSort + " " + c.Name
	}
	switch {
	case d.Disabled.Has(plan.Statistics):
		return
	case c.Test.OnValues() != predicate.Unknown && c.Uncounted > 0:
		d.add("no_statistics", c.Name, "write the data with statistics", "%s has no count of nulls in %s", c.Name, some(c.Uncounted, c.Groups))
	case c.Test.OnValues() != predicate.Unknown:
		d.add("nulls", c.Name, "", "going by its statistics, %s may hold both nulls and values in %s", c.Name, some(c.Groups, c.Groups))
	case c.Test.IsPattern():
		d.add("pattern", c.Name, "", "the bounds of %s say nothing of a pattern beyond its prefix", c.Name)
		return
	case c.Test.IsComputed():
		d.add("expression", c.Name, "", "the bounds of %s say nothing of an expression that does not keep its order", c.Name)
		return
	case 2*c.Untrusted > c.Groups:
		d.add("untrusted_statistics", c.Name, "write the data again with a current writer",
			"the bounds of %s cannot be trusted, for its type or from its writer, in %s", c.Name, some(c.Untrusted, c.Groups))
		return
	case 2*spread.Unbounded > c.Groups:
		d.add("no_statistics", c.Name, "write the data with statistics", "%s has no bounds in %s", c.Name, some(spread.Unbounded, c.Groups))
	case spread.Bounded() < 2:
		d.add("few_row_groups", c.Name, "write smaller row groups, sorted by "+c.Name, "the bounds of %s admit a match in %s", c.Name, some(c.Groups, c.Groups))
	case spread.Separation() < wellSeparated:
		seen := ""
		if d.Run != nil && d.Run.Tested == d.Rows && len(d.Columns) == 1 {
			seen = ", though none holds a match"
			if _, matched := d.Run.Groups(); matched > 0 {
				seen = ", and matches lie in " + draw.Count(matched)
			}
		}
		d.add("not_sorted", c.Name, sortBy, "%s is not sorted: its bounds overlap across the %s row groups left (%s separation)%s",
			c.Name, draw.Count(spread.Bounded()), draw.Percent(spread.Separation()), seen)
	default:
		d.add("spread", c.Name, "", "%s is sorted, but what is sought lies within the bounds of %s", c.Name, some(c.Groups, c.Groups))
	}
	if c.NoPageIndex > 0 && c.Test.Field.Leaf.MaxRep == 0 && !d.Disabled.Has(plan.PageIndex) {
		d.add("no_page_index", c.Name, "write one"+d.inPyarrow("write_page_index=True")+"; it skips pages where matches lie together",
			"%s has no page index in %s", c.Name, some(c.NoPageIndex, c.Groups))
	}
}

// membership explains dictionaries and bloom filters, which can prune only a row group without a match.
func (d *diagnosis) membership(c *plan.ColumnRemains) {
	if c.Test.OnValues() != predicate.Unknown || d.everywhere() {
		return
	}
	if c.FellBack > 0 && !d.Disabled.Has(plan.Dictionary) {
		d.add("dictionary_fallback", c.Name, "write smaller row groups, or allow a larger dictionary"+d.inPyarrow("dictionary_pagesize_limit"),
			"the dictionary of %s filled up and fell back to PLAIN or another encoding in %s", c.Name, some(c.FellBack, c.Groups))
	}
	if c.NoMembership > 0 && c.Test.ListsValues() && c.Test.Field.Leaf.Hashable() && !d.Disabled.Has(plan.Bloom) {
		d.add("no_bloom_filter", c.Name, "write a bloom filter for "+c.Name,
			"%s has no bloom filter, nor a complete dictionary, in %s", c.Name, some(c.NoMembership, c.Groups))
	}
}

// indexSubjects returns the conjunct's columns, or its expression unless an index of the one column would find a range as quickly.
func (d *diagnosis) indexSubjects() []*plan.ColumnRemains {
	if d.Expression == nil {
		return d.Columns
	}
	if len(d.Columns) == 1 {
		c := d.Columns[0]
		if class, _ := c.Test.Class(); c.Indexed > 0 || c.Unindexed > 0 && !c.InVariant && class != predicate.EachValue {
			return d.Columns
		}
	}
	return []*plan.ColumnRemains{d.Expression}
}

// indexes offers one command for all the conjunct's columns, since an OR needs them all.
func (d *diagnosis) indexes() {
	var wanted Wanted
	var names []string
	kind, cause := "no_index", "no index on %s serves this condition"
	subjects := d.indexSubjects()
	lacking := slices.ContainsFunc(subjects, func(c *plan.ColumnRemains) bool { return c.Unindexed > 0 })
	for _, c := range subjects {
		if c.InVariant {
			return
		}
		if c.Unindexed == 0 {
			if c.Indexed > 0 && !lacking {
				d.add("index_skipped", c.Name, "", "%s has an index, and the index policy chose to test rows instead", c.Name)
			}
			continue
		}
		if class, _ := c.Test.Class(); d.Run == nil && class == predicate.Points && !c.Test.ListsValues() {
			return // such as != or IS NOT NULL, which most rows are likely to pass
		}
		names = append(names, c.Name)
		if c.Index == index.Trigrams {
			wanted.TextColumns = append(wanted.TextColumns, c.Name)
		} else {
			wanted.Columns = append(wanted.Columns, c.Name)
		}
		wanted.Elsewhere = wanted.Elsewhere || c.Homeless || c.Folder != "" && !mayCreate(c.Folder)
		if c.Ignored > 0 {
			kind, cause = "stale_index", "a segment is stale or damaged, so no index on %s is used"
		} else if c.Indexed > 0 && kind == "no_index" {
			cause = "only some files have an index on %s"
		}
	}
	if names == nil || d.Run != nil && d.share() > indexShare {
		return
	}
	command, caveat := d.Builder.Command(wanted)
	if command == "" {
		return
	}
	mend := "build one, if few rows pass; " + option.Analyze.String() + " tells"
	if d.Rows < fewRows && kind == "no_index" {
		mend = "none is needed for only " + draw.Plural(d.Rows, "row") + "; build one when there are far more"
	} else if d.Run != nil {
		mend = fmt.Sprintf("build one, since %s of the %s tested passed", draw.Count(d.Run.Passed), draw.Plural(d.Run.Tested, "row"))
	}
	d.add(kind, strings.Join(names, ","), mend+caveat, cause, strings.Join(names, " and "))
	d.advice[len(d.advice)-1].Command = command
}
