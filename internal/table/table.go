// Package table says what a table offers a scan, whatever its format.
package table

import (
	"encoding/json"

	"github.com/winnow/winnow/internal/expr/predicate"
	"github.com/winnow/winnow/internal/format/schema"
)

// Table is a source of rows that may change between scans. It is safe for concurrent use.
type Table interface {
	// Snapshot looks at the table as it is now.
	Snapshot(env *Env, scope Scope) (Snapshot, error)
	// Forget drops what was kept of earlier snapshots, which has proved stale.
	Forget()
}

// Scope narrows what a snapshot is of. The zero Scope is the whole table.
type Scope struct {
	// Filter is nil if only the schema is wanted, or all files.
	Filter *predicate.Filter
	// Parts are those of nested columns that are wanted. A table that can do without the rest leaves them out of its schema.
	Parts schema.Parts
}

// Snapshot is a table at one moment, for one scan.
type Snapshot interface {
	Schema() *schema.Schema
	// Sample returns a file of the table and its schema, to check a query on before the scan starts.
	Sample() (path string, s *schema.Schema)
	// Plan finds what may hold a row that passes the scope's filter.
	Plan(Request) (*Plan, error)
	// Close releases what the snapshot holds open.
	Close() error
}

// Request is what a scan wants of a snapshot's rows. Its fields are those of the snapshot's schema.
type Request struct {
	// Columns are the distinct top-level fields that are to be read.
	Columns []*schema.Field
	// Bounded are the fields that the units should have Summaries of, where metadata gives those.
	Bounded []*schema.Field
	// Sieve may be nil.
	Sieve *Sieve
}

// Plan is what a scan must read.
type Plan struct {
	// Units are in source order.
	Units []Unit
	// Pin describes the table, and Ticket one of the units, so that
	// another process can read them with no look at the table. See Pinned.
	Pin    func() (json.RawMessage, error)
	Ticket func(unit int) (json.RawMessage, error)
	// Unsifted is set if an index has ruled out files of a Sampled table. It returns those too.
	Unsifted func() []*File
}

// Unit is some of a table's rows: a *File, or a *Computed.
type Unit interface {
	// Files returns those that the rows are read from.
	Files() []*File
}

// Files returns those of all the units.
func (p *Plan) Files() []*File {
	files := make([]*File, 0, len(p.Units))
	for _, unit := range p.Units {
		if f, ok := unit.(*File); ok { // which spares each a slice
			files = append(files, f)
		} else {
			files = append(files, unit.Files()...)
		}
	}
	return files
}

// AllFiles plans a snapshot that was taken with no filter, and returns its files.
func AllFiles(s Snapshot) ([]*File, error) {
	plan, err := s.Plan(Request{})
	if err != nil {
		return nil, err
	}
	return plan.Files(), nil
}
