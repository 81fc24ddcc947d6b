package worker

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
)

// column says how a field's Arrow arrays are laid out.
type column struct {
	Name string `json:"name"`
	// Type is Arrow's name for it.
	Type string `json:"type"`
	// Width is that of fixed-size bytes.
	Width     int32 `json:"width,omitempty"`
	Precision int32 `json:"precision,omitempty"`
	// Scale counts the digits after the point, of a timestamp's seconds too.
	Scale int32 `json:"scale,omitempty"`
	// Instant: a timestamp is one whatever the time zone.
	Instant bool `json:"instant,omitempty"`
	// Finer: a filter sees fractions of a microsecond, which Spark does not.
	Finer bool `json:"finer,omitempty"`
	// Julian: a date or a timestamp is in the hybrid calendar of Spark 2.
	Julian   bool     `json:"julian,omitempty"`
	Children []column `json:"children,omitempty"`
}

// calendar says which of a table's values are in the hybrid calendar, by Spark's own rule.
type calendar struct{ int96, others bool }

func calendarOf(s *schema.Schema) calendar {
	metadata := s.Arrow.Metadata()
	version, bySpark := metadata.GetValue("org.apache.spark.version")
	return calendar{
		int96:  bySpark && (version < "3.1.0" || metadata.FindKey("org.apache.spark.legacyINT96") >= 0),
		others: bySpark && (version < "3.0.0" || metadata.FindKey("org.apache.spark.legacyDateTime") >= 0),
	}
}

func (old calendar) columnsOf(fields []*schema.Field) []column {
	columns := make([]column, len(fields))
	for i, f := range fields {
		columns[i] = old.columnOf(f)
	}
	return columns
}

func (old calendar) columnOf(f *schema.Field) column {
	c := column{Name: f.Arrow.Name, Type: f.Arrow.Type.Name(), Children: old.columnsOf(f.Children)}
	switch t := f.Arrow.Type.(type) {
	case *arrow.FixedSizeBinaryType:
		c.Width = int32(t.ByteWidth)
	case arrow.DecimalType:
		c.Precision, c.Scale = t.GetPrecision(), t.GetScale()
	case *arrow.Date32Type:
		c.Julian = old.others
	case *arrow.TimestampType:
		int96 := f.Leaf.Domain == parquet.Int96
		c.Scale, c.Instant, c.Finer = 3*int32(t.Unit), t.TimeZone != "" || int96, t.Unit == arrow.Nanosecond || int96 && !f.Leaf.FromSpark
		c.Julian = int96 && old.int96 || t.TimeZone != "" && old.others
	}
	return c
}

// check refuses what Spark has no type for.
func (c *column) check() error {
	const sparkDigits = 38
	if c.Precision > sparkDigits {
		return fault.Unsupported("column %q, a decimal of more than Spark's %d digits,", c.Name, sparkDigits)
	}
	for _, child := range c.Children {
		if err := child.check(); err != nil {
			return err
		}
	}
	return nil
}
