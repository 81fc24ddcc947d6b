package indexes

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// dice draw all that is random in a case.
type dice struct {
	*rand.Rand
	lastID int64
}

func newDice(seed int) *dice { return &dice{Rand: rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns each choice with a chance of one in n, and at least one.
func some[T any](d *dice, n int, choices []T) (chosen []T) {
	sure := d.IntN(len(choices))
	for i, choice := range choices {
		if i == sure || d.oneIn(n) {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

func (d *dice) orNull(value any) any {
	if d.oneIn(12) {
		return nil
	}
	return value
}

// skewed returns a number below n, and half of the time one of the first few.
func (d *dice) skewed(n int) int { return d.IntN(pick(d, 4, n)) }

func (d *dice) word() string {
	n := d.skewed(3000)
	return fmt.Sprintf("%s%x", []string{"alpha", "Beta", "gä", "DELTA"}[n%4], n*7919%4099)
}

func (d *dice) user() string { return fmt.Sprint("u", d.skewed(2000)) }

// event draws a row. Its "user" is not stored: it is what the column doc holds at the path $.user.
func (d *dice) event() record {
	d.lastID++
	tags, attrs := []any{}, []any{}
	for range d.IntN(4) {
		tags = append(tags, d.orNull(d.word()))
	}
	for range d.IntN(3) {
		attrs = append(attrs, []any{pick(d, "user.id", "user.id", "host"), d.orNull(d.user())})
	}
	row := record{
		"id":    d.lastID,
		"k":     d.orNull(int64(d.skewed(4000)*37%4001 - 2000)),
		"key":   d.orNull(int64(d.Uint64())),
		"trace": d.orNull(traceOf(d.Int())),
		"score": d.orNull(pick(d, math.NaN(), 0, math.Copysign(0, -1), math.Inf(1), float64(d.IntN(999))/4, -float64(d.IntN(999))/4)),
		"email": d.orNull(pick(d, "", d.word()+"@Example.com", d.word()+"@example.com", d.word()+"@example.org")),
		"body":  d.orNull(strings.Join([]string{d.word(), d.word(), d.word()}[d.IntN(3):], " ")),
		"tags":  d.orNull(tags),
		"attrs": d.orNull(attrs),
		"place": d.orNull(record{"zip": d.orNull(int64(d.IntN(3000)))}),
		"extra": d.orNull(int64(d.IntN(500))),
		"doc":   pick[any](d, nil, "not JSON", `{"n":1}`),
	}
	if !d.oneIn(4) {
		row["user"] = d.user()
		row["doc"] = fmt.Sprintf(`{"n": %d, "user": "%s"}`, d.IntN(9), row["user"])
	}
	return row
}

// eventFile is a Parquet file of events.
type eventFile struct {
	fields []tf.Field
	groups []int
	rows   []record
}

func (f *eventFile) bytes() []byte { return parquetFile(f.fields, f.rows, f.groups) }

func (f *eventFile) has(column string) bool {
	return slices.ContainsFunc(f.fields, func(field tf.Field) bool { return field.Name == column })
}

// drift says how a file's schema may differ from the usual one.
type drift struct{ extra, narrow, reordered bool }

func (d *dice) eventFile(how drift) *eventFile {
	layout := tf.Layout{
		Codec: pick(d, tf.Uncompressed, tf.Uncompressed, tf.Snappy, tf.Zstd), PageRows: pick(d, 0, 7, 40),
		Dictionary: pick(d, tf.Plain, tf.Plain, tf.RLEDictionary), V2: d.oneIn(3), OffsetIndex: d.oneIn(2),
	}
	layout.ColumnIndex = layout.OffsetIndex && d.oneIn(2)
	text := func(name string) tf.Field { return leaf(name, textType, layout) }
	f := &eventFile{fields: []tf.Field{
		leaf("id", int64Type, layout), leaf("k", int64Type, layout), leaf("key", int64Type, layout), leaf("score", doubleType, layout),
		text("trace"), text("email"), text("body"), text("doc"),
		{Name: "tags", Optional: true, Kind: tf.List, Fields: []tf.Field{text("element")}},
		{Name: "attrs", Optional: true, Kind: tf.Map, Fields: []tf.Field{{Name: "key", Type: textType, Layout: layout}, text("value")}},
		{Name: "place", Optional: true, Kind: tf.Record, Fields: []tf.Field{leaf("zip", int64Type, layout)}},
	}}
	if how.narrow {
		f.fields[1].Type = int32Type
	}
	if how.extra {
		f.fields = append(f.fields, leaf("extra", int64Type, layout))
	}
	if how.reordered {
		slices.Reverse(f.fields)
	}
	absent := []string{pick(d, "k", "email", "body", "tags", "attrs", "", "", "", "", "", "", "", "", "", "", "")}
	if !how.extra {
		absent = append(absent, "extra")
	}
	f.groups = []int{}
	for range pick(d, 0, 1, 1, 1, 1, 2, 2, 3, 3, 5) {
		f.groups = append(f.groups, 1+d.IntN(pick(d, 3, 40, 40, 150)))
		for range f.groups[len(f.groups)-1] {
			row := d.event()
			for _, column := range absent {
				delete(row, column)
			}
			f.rows = append(f.rows, row)
		}
	}
	return f
}

// shuffled returns the file with each row group's numbers and traces in other rows.
// Without compression or dictionaries it has the same size, and the same footer too.
func (f *eventFile) shuffled(d *dice) *eventFile {
	twin, first := &eventFile{fields: f.fields, groups: f.groups}, 0
	for _, row := range f.rows {
		twin.rows = append(twin.rows, maps.Clone(row))
	}
	for _, count := range f.groups {
		for _, column := range []string{"k", "key", "trace"} {
			set := slices.DeleteFunc(slices.Clone(twin.rows[first:first+count]), func(row record) bool { return row[column] == nil })
			d.Shuffle(len(set), func(i, j int) { set[i][column], set[j][column] = set[j][column], set[i][column] })
		}
		first += count
	}
	return twin
}
