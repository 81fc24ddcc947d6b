package filter

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestParams(t *testing.T) {
	type (
		name   string
		id     [4]byte
		moment time.Time
	)
	noon := time.Date(1970, 1, 1, 12, 0, 0, 5, time.FixedZone("", 3600))
	for _, c := range []struct {
		param any
		want  string
	}{
		{nil, "<nil>"}, {true, "true"}, {int8(-3), "-3"}, {uint32(7), "7"}, {float32(0.5), "float64:0.5"},
		{uint64(math.MaxUint64), "dec:18446744073709551615:0"}, {big.NewInt(4), "4"}, {(*big.Int)(nil), "<nil>"},
		{name("x"), `"x"`}, {new("y"), `"y"`}, {(*int)(nil), "<nil>"}, {[]byte{1}, "bytes:01"}, {id{1, 2}, "bytes:01020000"},
		{noon, "ts:39600:5:true"}, {moment(noon), "ts:39600:5:true"}, {new(Date(3)), "date:3"}, {Time(4), "time:4"},
	} {
		if e, err := Parse("a = ?", c.param); err != nil || dump(e) != "(eq $a "+c.want+")" {
			t.Errorf("%#v gave %s, %v; want %s", c.param, dump(e), err, c.want)
		}
	}
}

func TestListParams(t *testing.T) {
	for _, c := range []struct {
		param any
		want  string
	}{
		{[]int{1, 2}, "[1 2] [] (others)"},
		{[]string(nil), "[] [] (others)"},
		{[2]uint64{1, 1 << 63}, "[1] [] (others dec:9223372036854775808:0)"},
		{[]any{1, "x", nil, 2.5}, `[1] ["x"] (others <nil> float64:2.5)`},
		{[]Date{1}, "[] [] (others date:1)"},
		{[][]byte{{1}}, "[] [] (others bytes:01)"},
		{List{Ints: []int64{1}, Others: []Literal{{Value: int8(2)}}}, "[1 2] [] (others)"},
	} {
		for _, text := range []string{"a IN ?", "a IN (?)"} {
			if e, err := Parse(text, c.param); err != nil || dump(e) != "(in $a "+c.want+")" {
				t.Errorf("%s with %#v gave %s, %v; want %s", text, c.param, dump(e), err, c.want)
			}
		}
	}
}

func TestBadParams(t *testing.T) {
	for _, c := range []struct {
		text, mention string
		params        []any
	}{
		{"a = ?", "1 ? but was given 2", []any{1, 2}},
		{"a = ?", "fits only IN ?", []any{[]int{1}}},
		{"a = ?", "duration", []any{time.Second}},
		{"a = ?", "out of range", []any{Time(-1)}},
		{"a = ? OR a = ?", "parameter 2: map[int]int", []any{1, map[int]int{}}},
		{"a IN ?", "takes a list", []any{"x"}},
		{"a IN ?", "member 2", []any{[]any{1, struct{}{}}}},
	} {
		if _, err := Parse(c.text, c.params...); err == nil || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%s with %v gave %v; want %q", c.text, c.params, err, c.mention)
		}
	}
}

// wipingAllocator spoils freed memory, to expose anything that still points at it.
type wipingAllocator struct{ memory.Allocator }

func (wipingAllocator) Free(b []byte) { clear(b) }

func TestArrowParams(t *testing.T) {
	for _, c := range []struct {
		kind       arrow.DataType
		json, want string
	}{
		{arrow.Null, `[null]`, "[] [] (others <nil>)"},
		{arrow.PrimitiveTypes.Int16, `[-1, null, 2, null]`, "[-1 2] [] (others <nil>)"},
		{arrow.PrimitiveTypes.Uint32, `[4294967295]`, "[4294967295] [] (others)"},
		{arrow.FixedWidthTypes.Float16, `[1.5]`, "[] [] (others float64:1.5)"},
		{arrow.BinaryTypes.String, `["a", "", "bcd"]`, `[] ["a" "" "bcd"] (others)`},
		{arrow.BinaryTypes.StringView, `["longer than twelve"]`, `[] ["longer than twelve"] (others)`},
		{arrow.BinaryTypes.LargeBinary, `["AQI="]`, "[] [] (others bytes:0102)"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `["x", null, "x"]`, `[] ["x" "x"] (others <nil>)`},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, `["-1.25"]`, "[] [] (others dec:-125:2)"},
		{arrow.FixedWidthTypes.Date32, `["1970-01-03"]`, "[] [] (others date:2)"},
		{arrow.FixedWidthTypes.Time32ms, `[5]`, "[] [] (others time:5000000)"},
		{&arrow.TimestampType{Unit: arrow.Millisecond}, `[-1]`, "[] [] (others ts:-1:999000000:false)"},
	} {
		values, _, err := array.FromJSON(wipingAllocator{memory.NewGoAllocator()}, c.kind, strings.NewReader(c.json))
		if err != nil {
			t.Fatal(err)
		}
		chunked := arrow.NewChunked(c.kind, []arrow.Array{values})
		e, err := Parse("a IN ? AND a IN (?)", values, chunked)
		chunked.Release()
		values.Release()
		if want := "(and (in $a " + c.want + ") (in $a " + c.want + "))"; err != nil || dump(e) != want {
			t.Errorf("%s gave %s, %v; want %s", c.kind, dump(e), err, want)
		}
	}
}

func TestABuiltListKeepsItsFault(t *testing.T) {
	list := Col("a").In([]any{1, time.Second}).(In).List
	if _, err := Value(list.Others[0]); err == nil || !strings.Contains(err.Error(), "member 2: a duration is not a filter value") {
		t.Errorf("got %v", err)
	}
}

func TestBuilders(t *testing.T) {
	a := Col("a")
	for want, e := range map[string]Expr{
		`a."b c" = 1`:                                                             Col("a", "b c").Eq(uint8(1)),
		`a != "in" OR (a < 1.5 AND a <= 'NaN')`:                                   Or{a.Ne(Col("in")), And{a.Lt(1.5), a.Le(math.NaN())}},
		"NOT (a > X'01' OR a >= '-Infinity')":                                     Not{Or{a.Gt([]byte{1}), a.Ge(math.Inf(-1))}},
		"a IN (1, 2, 3, 'x', NULL)":                                               a.In(1, []int32{2, 3}, "x", nil),
		"a IN (<invalid struct {}>)":                                              a.In(struct{}{}),
		"a IS NULL OR a IS NOT NULL":                                              Or{a.IsNull(), a.IsNotNull()},
		"a IS DISTINCT FROM TRUE":                                                 a.DistinctFrom(true),
		"a LIKE 'x''%' AND a NOT ILIKE '_'":                                       And{a.Like("x'%"), Not{a.ILike("_")}},
		"starts_with(a, 'x') OR contains(a, 'y') OR regexp_matches(a, 'z')":       Or{a.StartsWith("x"), a.Contains("y"), a.Regexp("z")},
		"list_contains(a, 1)":                                                     a.ListContains(1),
		"a BETWEEN DATE '1970-01-02' AND TIMESTAMP '1970-01-01 00:00:01.000002Z'": a.Between(Date(1), time.Unix(1, 2000)),
		"(TRUE) AND (FALSE)":                                                      And{And{}, Or{}},
	} {
		if got := e.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
