package delta

import (
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/parallel"
	"github.com/winnow/winnow/internal/base/selection"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/read/assemble"
	"github.com/winnow/winnow/internal/read/column"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table/lake"
)

// parquetFile is an open checkpoint or sidecar.
type parquetFile struct {
	*source.File
	schema  *schema.Schema
	threads int
}

// checkpointTypes are the same whoever wrote a file, and whatever the user asks of data files.
var checkpointTypes = source.NewSchemaOptions(schema.Options{Int96Unit: "us", IgnoreStored: true, MaxDepth: 250})

// withParquet calls use with an open file, and again from nothing if it had to wait for memory.
func withParquet(r *lake.Reader, f *logFile, use func(*parquetFile) error) (err error) {
	p := &parquetFile{File: source.NewFile(&r.Env.Env, f.store, f.Object), threads: r.Env.Threads}
	if p.Remote() && !p.HasFooter() { // the footer is long, and the protocol and metadata lie just before it
		length := min(f.Size, 64<<10)
		err = p.Preload([]parquet.Extent{{Offset: f.Size - length, Length: length}})
	}
	if err == nil {
		p.schema, err = p.LoadFooter(checkpointTypes)
	}
	if err == nil {
		err = r.Env.Budget.Retry(r.Env.Ctx, func(bool) error { return use(p) })
	}
	return f.place().Blame(cmp.Or(err, p.Release()))
}

// find returns a field within structs as a column of its own, or nil.
func (p *parquetFile) find(path ...string) *schema.Field {
	f := &schema.Field{Shape: schema.Struct, Children: p.schema.Fields}
	for _, name := range path {
		if f.Shape != schema.Struct {
			return nil
		}
		if f = lists.Find(f.Children, func(child *schema.Field) bool { return child.Arrow.Name == name }); f == nil {
			return nil
		}
	}
	if f.Leaf == nil || f.Refusal != nil {
		return nil
	}
	f = new(*f)
	f.Arrow.Nullable = true
	return f
}

// visitor is given the rows from first on. The columns last only for the call, and those of nil fields are nil.
type visitor func(first, rows int, columns []arrow.Array) error

// pass is one reading of some fields, and no others.
type pass struct {
	fields []*schema.Field
	// threads share each row group. Each has a visitor of its own, and gives it batchRows at a time.
	threads, batchRows int
	newVisitor         func() visitor
	rows               window
}

// window is a file's rows from first up to end.
type window struct{ first, end int }

var everyRow = window{0, math.MaxInt32}

// cachedBatch keeps a batch of long texts in the CPU's cache.
const cachedBatch = 512

// rows fails if the footer claims more than the file could hold, since each row costs memory.
func (p *parquetFile) rows() (int, error) {
	var all int64
	for _, n := range p.Footer.GroupRows {
		if all += n; n < 0 || n > p.Object.Size || all > min(p.Object.Size, math.MaxInt32) {
			return 0, fault.Corrupt("the checkpoint has more rows than bytes")
		}
	}
	return int(all), nil
}

func (p *parquetFile) read(how pass) error {
	if _, err := p.rows(); err != nil {
		return err
	}
	first := 0
	for i, rows := range p.Footer.GroupRows {
		group := column.NewGroup(p.File, i)
		if err := cmp.Or(how.readGroup(group, first), group.Release()); err != nil {
			return err
		}
		first += int(rows)
	}
	return nil
}

func (p *pass) readGroup(group *column.Group, first int) error {
	from, to := max(0, int64(p.rows.first-first)), min(group.Rows, int64(p.rows.end-first))
	if from >= to {
		return nil
	}
	chunks := make([][]*column.Chunk, len(p.fields))
	var wanted []parquet.Extent
	for i, f := range p.fields {
		if f == nil {
			continue
		}
		for _, leaf := range f.Leaves(nil) {
			chunk, err := group.Chunk(leaf)
			if err != nil {
				return err
			}
			chunks[i], wanted = append(chunks[i], chunk), append(wanted, chunk.Pages)
		}
	}
	if wanted == nil {
		return nil
	}
	if group.File.Remote() {
		defer group.Fetched.Drop(nil)
		if err := group.Fetched.Fetch(group, wanted); err != nil {
			return err
		}
	}
	const worthThread = 1000
	lots := max(1, min(int64(p.threads), (to-from)/worthThread))
	return parallel.Each(int(lots), int(lots), func(lot int) error {
		return p.readRange(group.File, chunks, first, from+int64(lot)*(to-from)/lots, from+int64(lot+1)*(to-from)/lots)
	})
}

// readRange reads some rows of a group, whose own first row is the file's first-th.
func (p *pass) readRange(file *source.File, chunks [][]*column.Chunk, first int, from, to int64) error {
	cursors := make([][]*column.Cursor, len(chunks))
	for i := range chunks {
		for _, chunk := range chunks[i] {
			cursor := chunk.NewCursor(column.Access{})
			defer cursor.Close()
			cursors[i] = append(cursors[i], cursor)
		}
	}
	all, visit := make(selection.Bitmap, selection.Words(p.batchRows)), p.newVisitor()
	for at := from; at < to; at += int64(p.batchRows) {
		rows := column.Rows{Base: at, Len: min(p.batchRows, int(to-at))}
		rows.Bits = all[:selection.Words(rows.Len)]
		rows.Bits.Fill(rows.Len, true)
		if err := cmp.Or(file.Ctx.Err(), readBatch(file, p.fields, cursors, rows, first, visit)); err != nil {
			return err
		}
	}
	return nil
}

func readBatch(file *source.File, fields []*schema.Field, cursors [][]*column.Cursor, rows column.Rows, first int, visit visitor) error {
	batch := &memory.Batch{Budget: file.Budget, Allocator: memory.Pool{}}
	defer batch.HandOver()
	columns := make([]arrow.Array, len(fields))
	for i, f := range fields {
		if f == nil {
			continue
		}
		var err error
		if columns[i], err = readColumn(file, batch, f, cursors[i], rows); err != nil {
			return err
		}
		defer columns[i].Release()
	}
	return visit(first+int(rows.Base), rows.Len, columns)
}

func readColumn(file *source.File, batch *memory.Batch, f *schema.Field, cursors []*column.Cursor, rows column.Rows) (arrow.Array, error) {
	vectors := make([]*column.Vector, len(cursors))
	assemble.NewVectors(vectors, batch, f, f.Leaves(nil), rows.Len)
	for _, v := range vectors {
		defer v.Free()
	}
	for i, v := range vectors {
		if err := cursors[i].Read(rows, v); err != nil {
			return nil, err
		}
	}
	data, err := assemble.Array(file.Kernels, batch, f, vectors, rows.Len)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

func isSet(column arrow.Array, row int) bool {
	return column != nil && column.DataType() != arrow.Null && column.IsValid(row)
}

// textAt returns a view of a value, or "" for a null or another type.
func textAt(column arrow.Array, row int) string {
	switch c := column.(type) {
	case *array.String:
		return c.Value(row)
	case *array.Binary:
		return c.ValueString(row)
	}
	return ""
}

// countAt returns -1 for a null or another type.
func countAt(column arrow.Array, row int) int64 {
	if !isSet(column, row) {
		return -1
	}
	switch c := column.(type) {
	case *array.Int32:
		return int64(c.Value(row))
	case *array.Int64:
		return c.Value(row)
	}
	return -1
}
