// Package inspect describes a table: its schema, its layout, and what can prune each column.
//
// It reads footers, some page headers and the manifests of sidecars, and never a
// value. Bounds count only where a scan would trust them.
package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/table"
)

// Report is what inspect prints. All below FilesTotal is of the files in Files.
type Report struct {
	// FilesTotal counts the table's files. If Sampled, Files has only some, evenly spaced.
	FilesTotal int       `json:"files_total"`
	Sampled    bool      `json:"sampled"`
	Bytes      int64     `json:"bytes"`
	Rows       int64     `json:"rows"`
	RowGroups  int       `json:"row_groups"`
	Writers    []Writer  `json:"writers"`
	Schema     []Field   `json:"schema"`
	Columns    []*Column `json:"columns"`
	// Notes say what could not be looked at.
	Notes []string `json:"notes"`
	Files []File   `json:"files"`

	// facts are those of a table format, and nil for plain files.
	facts  table.Facts
	format string
}

// MarshalJSON gives a table format's facts under the format's name.
func (r *Report) MarshalJSON() ([]byte, error) {
	type fields Report
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // the caller's encoder decides
	if err := encoder.Encode((*fields)(r)); err != nil || r.facts == nil {
		return out.Bytes(), err
	}
	out.Truncate(out.Len() - len("}\n"))
	fmt.Fprintf(&out, ",%q:", r.format)
	err := encoder.Encode(r.facts)
	return append(out.Bytes(), '}'), err
}

// Writer is a program, by its own name for itself.
type Writer struct {
	CreatedBy string `json:"created_by"`
	Files     int    `json:"files"`
}

// Field is a column as scans return it.
type Field struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
	// Partition: its values are in paths or manifests.
	Partition bool `json:"partition"`

	brief string
}

// File is one Parquet file.
type File struct {
	Path        string `json:"path"`
	Bytes       int64  `json:"bytes"`
	FooterBytes int64  `json:"footer_bytes"`
	CreatedBy   string `json:"created_by"`
	// Sidecar is "valid", "missing", or "ignored" if it is stale or unreadable.
	Sidecar   string     `json:"sidecar"`
	RowGroups []RowGroup `json:"row_groups"`
}

// RowGroup has the stored size of all its columns.
type RowGroup struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// Column is a stored leaf column, over all files.
type Column struct {
	Name          string   `json:"name"`
	PhysicalTypes []string `json:"physical_types"`
	// StoredTypes are those that the files give a top-level column, and that Min and Max are in.
	StoredTypes       []string `json:"stored_types,omitempty"`
	Bytes             int64    `json:"bytes"`
	UncompressedBytes int64    `json:"uncompressed_bytes"`
	Codecs            []string `json:"codecs"`
	Encodings         []string `json:"encodings"`
	// PageVersions are those of the first data page in each file.
	PageVersions []int `json:"page_versions"`
	// Nulls is nil unless every row group counts them, and Min and Max unless every one is bounded.
	Nulls *int64  `json:"nulls"`
	Min   *string `json:"min"`
	Max   *string `json:"max"`
	// Separation is parquet.Spread's, or nil with fewer than two bounded row groups.
	Separation *float64 `json:"separation"`

	// RowGroups counts those that have the column and some rows, and the next fields count among them.
	RowGroups          int `json:"row_groups"`
	Bounds             int `json:"with_bounds"`
	UntrustedBounds    int `json:"with_untrusted_bounds"`
	NaNCounts          int `json:"with_nan_count"`
	CompleteDictionary int `json:"with_complete_dictionary"`
	PartialDictionary  int `json:"with_partial_dictionary"`
	// UnverifiedDictionary is complete or not according to page headers that were not read.
	UnverifiedDictionary int `json:"with_unverified_dictionary"`
	BloomFilter          int `json:"with_bloom_filter"`
	PageIndex            int `json:"with_page_index"`

	// Files counts those that have the column, and the next two those with a valid index on it.
	Files        int `json:"files"`
	ValueIndex   int `json:"files_with_value_index"`
	TrigramIndex int `json:"files_with_trigram_index"`
	// Problem is why some of it cannot be read.
	Problem string `json:"problem,omitempty"`

	// place is the first file that has it, and its position there.
	place            [2]int
	float            bool
	nulls            int64
	uncounted, empty int
	spread           parquet.Spread
}
