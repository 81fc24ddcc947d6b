package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/winnow/winnow"
)

// writeStagesFile writes 64 row groups of 100,000 rows with both bloom filters
// and dictionaries. Each group has 100 of 5,000 tenants; a rare status, which
// sorts between the usual ones, is in two.
func writeStagesFile(b *testing.B) string {
	const groups, rows = 64, 100_000
	path := filepath.Join(b.TempDir(), "stages.parquet")
	out, err := os.Create(path)
	check(b, err)
	text := func(name string) schema.Node {
		return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1))
	}
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{text("tenant"), text("status")}, -1))
	writer := file.NewParquetWriter(out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithBloomFilterEnabled(true), parquet.WithBloomFilterNDV(200),
	)))
	random := rand.New(rand.NewPCG(1, 2))
	for group := range groups {
		tenants, statuses := make([]string, 100), []string{"cached", "ok", "redirect", "ok"}
		for i := range tenants {
			tenants[i] = fmt.Sprintf("tenant-%05d", random.IntN(5000))
		}
		if group%32 == 1 {
			statuses[3] = "error"
		}
		groupWriter, err := writer.AppendRowGroupChecked()
		check(b, err)
		for _, choices := range [][]string{tenants, statuses} {
			values := make([]parquet.ByteArray, rows)
			for i := range values {
				values[i] = []byte(choices[random.IntN(len(choices))])
			}
			column, err := groupWriter.NextColumn()
			check(b, err)
			_, err = column.(*file.ByteArrayColumnChunkWriter).WriteBatch(values, nil, nil)
			check(b, err)
		}
		check(b, groupWriter.Close())
	}
	check(b, writer.Close())
	return path
}

// BenchmarkStages counts rows with statistics alone, with bloom filters too, and with dictionaries too.
func BenchmarkStages(b *testing.B) {
	path := writeStagesFile(b)
	for _, filter := range []struct{ name, where string }{
		{"equal", "tenant = 'tenant-02500'"},
		{"in", "tenant IN ('tenant-0" + strings.Join([]string{"0500", "1500", "2500", "3500", "4500"}, "', 'tenant-0") + "')"},
		{"not_in", "status NOT IN ('cached', 'ok', 'redirect')"},
	} {
		for _, stage := range []struct {
			name    string
			disable []winnow.Stage
		}{
			{"statistics", []winnow.Stage{"bloom", "dictionary"}},
			{"bloom", []winnow.Stage{"dictionary"}},
			{"dictionary", []winnow.Stage{"bloom"}},
		} {
			b.Run(filter.name+"/"+stage.name, func(b *testing.B) {
				opts := winnow.Options{Disable: append(stage.disable, "page-index", "condition-cache")}
				var metrics winnow.Metrics
				for b.Loop() {
					dataset, err := winnow.NewEngine(winnow.EngineOptions{}).Open(b.Context(), opts, path)
					check(b, err)
					metrics = run(b, dataset, winnow.Query{Where: filter.where, Columns: []string{}}, nil)
				}
				b.ReportMetric(float64(metrics.RowGroupsRead), "groups-read")
				b.ReportMetric(float64(metrics.BytesRead), "bytes-read")
			})
		}
	}
}
