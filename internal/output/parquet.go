package output

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/winnow/winnow/internal/fault"
)

// A row group is held in memory until it reaches either size.
const (
	rowsPerGroup  = 1 << 18
	bytesPerGroup = 16 << 20
)

const bytesPerPage = 128 << 10

// newParquet writes storable stand-ins for the types that pqarrow lacks, and
// stores the true schema, from which Arrow readers restore them.
func newParquet(w io.Writer, schema *arrow.Schema) (Writer, error) {
	schema = withoutForeignSchemas(schema)
	stored := mapSchema(schema, storable)
	properties, err := writerProperties(stored)
	if err != nil {
		return nil, err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	writer, err := pqarrow.NewFileWriter(stored, out, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	if err := storeSchema(writer, schema); err != nil {
		return nil, err
	}
	write := func(batch arrow.RecordBatch) error {
		if writer.RowGroupTotalBytesWritten() >= bytesPerGroup {
			if err := writer.NewBufferedRowGroupChecked(); err != nil {
				return err
			}
		}
		return writer.WriteBuffered(batch)
	}
	return &footed{out, stored, write, writer.Close}, nil
}

func writerProperties(stored *arrow.Schema) (*parquet.WriterProperties, error) {
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithMaxRowGroupLength(rowsPerGroup),
		parquet.WithDataPageSize(bytesPerPage),
	}
	defaults := parquet.NewWriterProperties()
	for _, field := range stored.Fields() {
		leaves, err := pqarrow.ToParquet(arrow.NewSchema([]arrow.Field{field}, nil), defaults, pqarrow.DefaultWriterProps())
		if err != nil {
			return nil, fault.Unsupported("writing column %q, of type %s, as Parquet", field.Name, field.Type)
		}
		for i := range leaves.NumColumns() {
			// Give up a dictionary after one page if it saves nothing.
			options = append(options, parquet.WithDictionaryCostFallbackFor(leaves.Column(i).Path(), true))
		}
	}
	return parquet.NewWriterProperties(options...), nil
}

// withoutForeignSchemas drops metadata that describes the source's columns, and
// that its owners would believe over the new file's own schema.
func withoutForeignSchemas(schema *arrow.Schema) *arrow.Schema {
	var keys, values []string
	for i, key := range schema.Metadata().Keys() {
		switch key {
		case "ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema":
		default:
			keys, values = append(keys, key), append(values, schema.Metadata().Values()[i])
		}
	}
	return arrow.NewSchema(schema.Fields(), new(arrow.NewMetadata(keys, values)))
}

func storeSchema(writer *pqarrow.FileWriter, schema *arrow.Schema) error {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		return err
	}
	const endMarker = 8
	return writer.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(stream.Bytes()[:stream.Len()-endMarker]))
}

func storable(field arrow.Field) arrow.Field {
	field.Type = withoutViews(withoutDictionary(field.Type))
	switch t := field.Type.(type) {
	case *arrow.NullType:
		field.Nullable = true
	case *arrow.DurationType:
		field.Type = arrow.PrimitiveTypes.Int64
	case *arrow.Decimal32Type:
		field.Type = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow.Decimal64Type:
		field.Type = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case *arrow.FixedSizeListType, *arrow.ListViewType, *arrow.LargeListViewType:
		field.Type = arrow.LargeListOfField(t.(arrow.ListLikeType).ElemField())
	case *arrow.FixedSizeBinaryType:
		if extensionName(field) == "arrow.uuid" && t.ByteWidth == 16 {
			field.Type = extensions.NewUUIDType()
		}
	case *arrow.StringType, *arrow.LargeStringType:
		if json, err := extensions.NewJSONType(t); err == nil && extensionName(field) == "arrow.json" {
			field.Type = json
		}
	}
	return field
}
