package indexes

import (
	"encoding/binary"
	"fmt"
	"math"

	tf "github.com/winnow/winnow/internal/testing/testfile"
)

var (
	int32Type  = tf.Type{Physical: tf.Int32}
	int64Type  = tf.Type{Physical: tf.Int64}
	doubleType = tf.Type{Physical: tf.Double}
	textType   = tf.Type{Physical: tf.ByteArray, Logical: tf.String}
)

func leaf(name string, kind tf.Type, layout tf.Layout) tf.Field {
	return tf.Field{Name: name, Optional: true, Type: kind, Layout: layout}
}

// parquetFile writes some fields of records, in row groups of the given sizes or with nil in one.
func parquetFile(fields []tf.Field, rows []record, groups []int) []byte {
	file := tf.File{Fields: fields, Groups: groups}
	for _, field := range fields {
		values := make([]any, len(rows))
		for i, row := range rows {
			values[i] = stored(field, row[field.Name])
		}
		file.Columns = append(file.Columns, values)
	}
	return file.Bytes()
}

// stored converts a record's value to the form that package testfile takes.
func stored(field tf.Field, value any) any {
	switch v := value.(type) {
	case int64:
		return binary.LittleEndian.AppendUint64(nil, uint64(v))[:field.Type.Size()]
	case float64:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case string:
		return append([]byte{}, v...)
	case record:
		parts := []any{}
		for _, part := range field.Fields {
			parts = append(parts, stored(part, v[part.Name]))
		}
		return parts
	case []any:
		items := []any{}
		for _, item := range v {
			if pair, isPair := item.([]any); isPair {
				items = append(items, []any{stored(field.Fields[0], pair[0]), stored(field.Fields[1], pair[1])})
			} else {
				items = append(items, stored(field.Fields[0], item))
			}
		}
		return items
	}
	return nil
}

// scatter gives each number another, which looks random.
func scatter(n int) int64 {
	x := uint64(n+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return int64(x ^ x>>31)
}

func traceOf(id int) string {
	return fmt.Sprintf("%016x%016x", uint64(scatter(id)), uint64(scatter(^id)))
}

// spans is a file whose rows have the ids from first on, each with a key and a trace of its own.
// Those are scattered, so that statistics rule out few files.
func spans(first, count int, layout tf.Layout) []byte {
	rows := make([]record, count)
	for i := range rows {
		rows[i] = record{"id": int64(first + i), "key": scatter(first + i), "trace": traceOf(first + i)}
	}
	return parquetFile([]tf.Field{leaf("id", int64Type, layout), leaf("key", int64Type, layout), leaf("trace", textType, layout)}, rows, nil)
}

func keyIs(id int) string { return fmt.Sprint("key = ", scatter(id)) }

func traceIs(id int) string { return fmt.Sprintf("trace = '%s'", traceOf(id)) }
