package worker

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow/internal/fault"
	"github.com/winnow/winnow/internal/metrics"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/scan"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/split"
	"github.com/winnow/winnow/internal/table"
)

// Spark 2 counted early days in the Julian calendar, and Spark's reader converts
// them file by file. Here they are refused. Later values mean the same in every
// file, so calendars are looked into only once a scan has returned an early one.
// The connector pushes down no condition that could hide one that matters.
const (
	firstGregorianDay = -141_427       // 1582-10-15
	secondsOf1900     = -2_208_988_800 // before then, the rules of time zones differ too
)

// calendar says which of a file's values are in the hybrid calendar, by Spark's own rule.
type calendar struct{ int96, others bool }

func calendarOf(file *schema.Schema) calendar {
	metadata := file.Arrow.Metadata()
	version, bySpark := metadata.GetValue("org.apache.spark.version")
	return calendar{
		int96:  bySpark && (version < "3.1.0" || metadata.FindKey("org.apache.spark.legacyINT96") >= 0),
		others: bySpark && (version < "3.0.0" || metadata.FindKey("org.apache.spark.legacyDateTime") >= 0),
	}
}

func (old calendar) governs(leaf *parquet.Leaf) bool {
	if leaf.Domain == parquet.Int96 {
		return old.int96
	}
	return old.others && !leaf.Virtual() && (leaf.Type.Kind == parquet.Date || leaf.Type.Kind == parquet.Timestamp && leaf.Type.UTC)
}

// hasEarly reports whether some rows of an array hold an early value. Given the
// field that a file stores it as, only what the calendar governs counts.
func (old calendar) hasEarly(a arrow.Array, stored *schema.Field, from, to int) bool {
	child := func(i int) *schema.Field {
		if stored == nil {
			return nil
		}
		return stored.Children[i]
	}
	if from == to || stored != nil && (stored.Shape == schema.Absent || stored.Shape == schema.Primitive && !old.governs(stored.Leaf)) {
		return false
	}
	switch a := a.(type) {
	case *array.Date32:
		return anyBelow(a, a.Date32Values()[:to], from, firstGregorianDay)
	case *array.Timestamp:
		perSecond := 1e9 / int64(a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		return anyBelow(a, a.TimestampValues()[:to], from, arrow.Timestamp(secondsOf1900*perSecond))
	case array.ListLike:
		first, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		return old.hasEarly(a.ListValues(), child(0), int(first), int(end))
	case *array.Struct:
		for i := range a.NumField() {
			if old.hasEarly(a.Field(i), child(i), from, to) {
				return true
			}
		}
	}
	return false
}

func anyBelow[T arrow.Date32 | arrow.Timestamp](a arrow.Array, values []T, from int, least T) bool {
	for i, v := range values[from:] {
		if v < least && a.IsValid(from+i) {
			return true
		}
	}
	return false
}

func mayDependOnCalendar(batch arrow.RecordBatch) bool {
	return slices.ContainsFunc(batch.Columns(), func(a arrow.Array) bool { return calendar{}.hasEarly(a, nil, 0, a.Len()) })
}

// quietEnv is for a second look at files, whose work and faults a scan has reported.
func (c *call) quietEnv(ctx context.Context) *table.Env {
	env := c.newEnv(ctx)
	env.Metrics, env.OnWarning = new(metrics.Counters), func(string) {}
	return env
}

// refuseHybrid fails if one of some plain files has an early value in the hybrid calendar, in a row that passes the filter.
func (c *call) refuseHybrid(ctx context.Context, parts split.Split, q scan.Query) (err error) {
	env := c.quietEnv(ctx)
	snapshot, err := c.pinned(parts).Snapshot(env, q.Filter)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, snapshot.Close()) }()
	files, err := snapshot.Files()
	if len(files) == 0 {
		return err
	}
	return env.Each(len(files), files[0].Store, func(i int) error {
		return c.refuseHybridFile(c.quietEnv(ctx), snapshot.(table.Portable), &files[i], q)
	})
}

func (c *call) refuseHybridFile(env *table.Env, snapshot table.Portable, f *table.File, q scan.Query) (err error) {
	file, fileSchema, err := f.Open(env)
	if file == nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Release()) }()
	old, view := calendarOf(fileSchema), schema.View{Table: snapshot.Schema(), File: fileSchema, Path: file.Name()}
	probe := scan.Query{Filter: q.Filter, Limit: -1}
	var stored []*schema.Field
	for _, name := range q.Columns {
		trail, err := view.Table.Find([]string{name})
		if err != nil {
			return err
		}
		field, err := view.Output(trail)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(field.Leaves(nil), old.governs) {
			probe.Columns, stored = append(probe.Columns, name), append(stored, field)
		}
	}
	if stored == nil {
		return nil
	}
	ticket, err := snapshot.Ticket(f)
	if err != nil {
		return err
	}
	return c.eachBatch(env, split.Split{{Ticket: ticket, Groups: f.Groups}}, probe, func(_ int64, batch arrow.RecordBatch) error {
		for i, a := range batch.Columns() {
			if old.hasEarly(a, stored[i], 0, a.Len()) {
				return fault.InFile(fault.New(fault.ErrUnsupported, "column %q has a date before 1582-10-15 or a timestamp before 1900 "+
					`in the hybrid calendar of Spark 2, which is not supported; read it with format("parquet")`, probe.Columns[i]), file.Name())
			}
		}
		return nil
	})
}
