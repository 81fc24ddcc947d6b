package filter

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestTuplesKeepTheirOrder(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "B", Type: arrow.PrimitiveTypes.Uint64, Nullable: true}, {Name: "a", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"a":"x"}, {"B":1}, {"a":"z"}, {"a":"y","B":2}]`))
	if err != nil {
		t.Fatal(err)
	}
	type key struct {
		A *string
		B *int
	}
	const want = "(a, b) IN (('x', NULL), (NULL, 1), ('z', NULL), ('y', 2))"
	for _, tuples := range []any{
		[][]any{{"x", nil}, {nil, 1}, {"z", nil}, {"y", 2}},
		[]key{{new("x"), nil}, {nil, new(1)}, {new("z"), nil}, {new("y"), new(2)}},
		ByColumn{[]any{"x", nil, "z", "y"}, batch.Column(0)},
		batch, array.NewTableFromRecords(schema, []arrow.RecordBatch{batch.NewSlice(0, 1), batch.NewSlice(1, 4)}),
	} {
		parsed, err := Parse("(a, b) IN ?", tuples)
		if built := (Tuple{Col("a"), Col("b")}).In(tuples); err != nil || parsed.String() != want || built.String() != want {
			t.Errorf("%T gave %v, %v and %v", tuples, parsed, err, built)
		}
	}
	for mention, tuples := range map[string]any{
		"takes a list of tuples": 7, "tuple 1 has 3 values": [][]int{{1, 2, 3}}, "must be exported": []struct{ a, b bool }{{}},
		"column 2 has 0": ByColumn{[]int{1}, []int{}}, "a nil *array.Struct": (*array.Struct)(nil),
	} {
		if _, err := Parse("(a, b) IN ?", tuples); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%T gave %v, want %q", tuples, err, mention)
		}
	}
}
