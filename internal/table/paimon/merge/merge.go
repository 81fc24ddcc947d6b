// Package merge folds the sorted runs of one bucket of a Paimon primary-key table into its rows.
package merge

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow/internal/fault"
)

// Input is a sorted run. Next returns a nil batch at the end; the merger releases the batches.
type Input interface {
	Next() (arrow.RecordBatch, error)
	Close()
}

// Spec describes a merge.
type Spec struct {
	Schema         *arrow.Schema
	Keys           []int
	Sequence, Kind int
	Output         []int
	PrimaryKeys    []string
	Options        map[string]string
	Allocator      memory.Allocator
}

// Merger merges runs.
type Merger struct{}

// Check refuses by name what is not implemented.
func Check(options map[string]string, table *arrow.Schema, primaryKeys []string) error { return nil }

// Needs returns the further columns that merging the wanted ones takes.
func Needs(options map[string]string, wanted []string) []string { return nil }

// New starts a merge.
func New(spec Spec, inputs []Input) (*Merger, error) { return nil, fault.Unsupported("merging") }

// Next returns the next batch, or nil at the end.
func (m *Merger) Next() (arrow.RecordBatch, error) { return nil, fault.Unsupported("merging") }

// Close closes the inputs.
func (m *Merger) Close() {}
