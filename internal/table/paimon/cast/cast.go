// Package cast converts a column whose type has changed, as Paimon does when it reads an older file.
package cast

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/fault"
)

// New returns the cast between two of Paimon's SQL types.
func New(from, to string, toType arrow.DataType) (func(arrow.Array) (arrow.Array, error), error) {
	return nil, fault.Unsupported("reading a column of type %s as %s", from, to)
}
