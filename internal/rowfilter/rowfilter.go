// Package rowfilter applies a filter to decoded Arrow batches.
package rowfilter

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/kernel"
	"github.com/winnow/winnow/internal/predicate"
	"github.com/winnow/winnow/internal/schema"
)

// Filter is a filter bound to an Arrow schema.
type Filter struct{}

// New binds a filter.
func New(f *predicate.Filter, s *arrow.Schema, k kernel.Set) (*Filter, error) {
	return nil, fault.Unsupported("filtering merged rows")
}

// Apply returns the passing rows of the columns in keep.
func (f *Filter) Apply(batch arrow.RecordBatch, keep []int) (arrow.RecordBatch, error) {
	return nil, fault.Unsupported("filtering merged rows")
}

// SchemaOf gives each field a leaf of its own.
func SchemaOf(s *arrow.Schema) *schema.Schema { return nil }
