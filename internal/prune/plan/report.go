package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/base/draw"
)

// StageReport is what one stage did with one conjunct.
type StageReport struct {
	Stage Stage
	// Pruned and Proven count row groups in which no row, or every row, passes.
	// For Partition they count folders and files. Pruned includes a table's manifests and files.
	Pruned, Proven int
	// Summary gives those counts in words, or says why the stage pruned nothing.
	Summary string
}

// Notes say how a conjunct's expressions are tested.
func (t *Trace) Notes(term int) []string { return t.terms[term].notes }

// Report describes a conjunct. The strategy says how it was decided in the
// row groups that survived pruning: "metadata", "index", "scan" or "mixed".
func (t *Trace) Report(term int, disabled Stages) (strategy, reason string, stages []StageReport) {
	tt := &t.terms[term]
	var effects []string
	for _, stage := range []Stage{Manifest, ManifestSidecar, Partition, Bucket, Statistics, ConditionCache, Bloom, Dictionary, PageIndex, Index} {
		s := &tt.stages[stage]
		report := StageReport{stage, s.pruned + s.unitCount, s.proven, s.effect(stage)}
		onlyIfEffective := stage < Statistics || stage == ConditionCache || stage == Index && (len(s.reasons) == 0 || tt.choices != nil)
		if stage == Index && tt.choices != nil {
			report.Summary = strings.TrimPrefix(report.Summary+"; "+tt.choices.String(), "; ")
		}
		if s.declined != "" {
			report.Summary = cmp.Or(report.Summary, "pruned nothing") + ": " + s.declined
		}
		if report.Summary != "" {
			effects = append(effects, stage.String()+" "+report.Summary)
		} else if onlyIfEffective {
			continue
		}
		if report.Pruned == 0 && s.rowsDropped == 0 && !onlyIfEffective {
			why := s.why()
			if disabled.Has(stage) {
				why = "it is disabled"
			}
			if report.Summary == "" {
				report.Summary = "pruned nothing: " + why
			} else if len(s.reasons) > 0 {
				report.Summary += "; pruned nothing: " + why
			}
		}
		stages = append(stages, report)
	}
	byIndex := tt.indexed+tt.stages[Index].pruned+tt.stages[Index].unitCount > 0
	switch {
	case tt.late > 0:
		late := "rows are tested after merging or casting, in " + draw.Counted(tt.late, "section")
		return "scan", strings.Join(append(effects, late), "; "), stages
	case byIndex && tt.scanned+tt.settled == 0:
		return "index", strings.Join(effects, "; "), stages
	case byIndex && tt.scanned == 0:
		return "mixed", strings.Join(effects, "; "), stages
	case tt.scanned == 0 && effects == nil:
		return "metadata", "no row needed testing", stages
	case tt.scanned == 0:
		return "metadata", strings.Join(effects, "; "), stages
	case effects == nil:
		effects = []string{"no metadata settles it"}
	}
	strategy = "scan"
	if tt.settled > 0 || byIndex {
		strategy = "mixed"
	}
	return strategy, strings.Join(effects, "; ") + "; rows are tested in " + draw.Counted(tt.scanned, "row group"), stages
}

func (s *stageTrace) effect(stage Stage) string {
	pruned, proven := "row group", "row group"
	if stage == Partition {
		pruned, proven = "path", "file"
	}
	var parts []string
	for _, unit := range slices.Sorted(maps.Keys(s.units)) {
		parts = append(parts, "pruned "+draw.Counted(s.units[unit], unit))
	}
	if s.pruned > 0 {
		parts = append(parts, "pruned "+draw.Counted(s.pruned, pruned))
	}
	if s.rowsDropped > 0 {
		parts = append(parts, "ruled out "+draw.Counted(s.rowsDropped, "row"))
	}
	if s.proven > 0 && stage == ConditionCache {
		parts = append(parts, "remembered the rows of "+draw.Counted(s.proven, proven))
	} else if s.proven > 0 {
		parts = append(parts, "proved it true in "+draw.Counted(s.proven, proven))
	}
	return strings.Join(parts, " and ")
}

// why lists the reasons, the commonest first.
func (s *stageTrace) why() string {
	if len(s.reasons) == 0 {
		return "nothing was left for it to decide"
	}
	return strings.Join(slices.SortedFunc(maps.Keys(s.reasons), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.reasons[b], s.reasons[a]), cmp.Compare(a, b))
	}), "; elsewhere ")
}
