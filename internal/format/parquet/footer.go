// Package parquet parses Parquet's metadata: footer, schema, page headers, page
// index and bloom filters. It takes bytes and does no I/O.
//
// It also decides what that metadata may be trusted for. Whatever is absent,
// unknown, self-contradictory or from a writer known to get it wrong is left
// out of a Summary, and so proves nothing.
//
//	PAR1 | row groups | bloom filters, page indexes | footer | footer length (4) | PAR1
package parquet

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/thrift"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// TrailerSize is the length of what follows the footer.
	TrailerSize = 8
	// MinFileSize is the room that the two magic numbers and the length take.
	MinFileSize = 12
)

// FooterLength reads the footer's length from the last bytes of a file.
func FooterLength(tail []byte, fileSize int64) (int64, error) {
	switch {
	case fileSize == 0:
		return 0, fault.New(fault.ErrNotParquet, "not a Parquet file: it is empty")
	case fileSize < MinFileSize || len(tail) < TrailerSize:
		return 0, fault.New(fault.ErrNotParquet, "not a Parquet file: it has only %d bytes", fileSize)
	}
	trailer := tail[len(tail)-TrailerSize:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return 0, fault.New(fault.ErrEncrypted, "the footer is encrypted, and encryption is not supported")
	default:
		return 0, fault.New(fault.ErrNotParquet, "not a Parquet file, or a truncated one: it does not end in %s", magic)
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > fileSize-MinFileSize {
		return 0, fault.Corrupt("a footer of %d bytes does not fit in a file of %d", length, fileSize)
	}
	return length, nil
}

// Footer is a file's metadata. Parsing only notes where each column chunk
// begins; a chunk, or a column's statistics, is decoded when asked for.
// It is safe for concurrent use.
type Footer struct {
	Writer Writer
	// GroupRows holds the number of rows in each row group.
	GroupRows []int64
	// BlockEnds holds the number of rows up to the end of each block of row groups.
	BlockEnds []int64
	// DataEnd is the offset at which the footer begins.
	DataEnd int64

	raw []byte
	// These are still in Thrift form; see Description.
	schema, keyValues, orders, createdBy []byte

	// statedRows is the footer's own count of rows. If the row groups
	// do not add up to it, countError has the result of checkRowCount.
	statedRows int64
	countOnce  sync.Once
	countError error
	// hasEmptyGroup says that some row group counts no rows, and so no scan will look at it.
	hasEmptyGroup bool
	checkedBlocks []atomic.Bool // see CheckBlock

	columns   int
	chunkAt   []uint32                          // offsets into raw, by row group and then column
	summaries []atomic.Pointer[columnSummaries] // by column
}

// ParseFooter indexes the footer raw, which it keeps, and which lies at dataEnd.
func ParseFooter(raw []byte, dataEnd int64) (*Footer, error) {
	f := &Footer{raw: raw, DataEnd: dataEnd}
	r := thrift.NewReader(raw, 0)
	sawGroups := false
	for field := (thrift.Field{}); r.Next(&field); {
		start := r.Pos()
		switch field.Tag {
		case thrift.List | 2:
			r.Skip(field)
			f.schema = raw[start:r.Pos()]
		case thrift.Int | 3:
			f.statedRows = r.Int()
		case thrift.List | 4:
			if sawGroups {
				return nil, fault.Corrupt("the footer lists its row groups twice")
			}
			sawGroups = true
			if err := f.indexGroups(&r); err != nil {
				return nil, err
			}
		case thrift.List | 5:
			r.Skip(field)
			f.keyValues = raw[start:r.Pos()]
		case thrift.Binary | 6:
			f.createdBy = r.Binary()
		case thrift.List | 7:
			r.Skip(field)
			f.orders = raw[start:r.Pos()]
		default:
			r.Skip(field)
		}
	}
	if r.Err() != nil {
		return nil, fault.Corrupt("footer: %v", r.Err())
	}
	if f.schema == nil || !sawGroups {
		return nil, fault.Corrupt("the footer lacks its schema or its row groups")
	}
	f.Writer = parseWriter(string(f.createdBy))
	f.summaries = make([]atomic.Pointer[columnSummaries], f.columns)
	f.checkedBlocks = make([]atomic.Bool, f.Blocks())
	return f, nil
}

func (f *Footer) indexGroups(r *thrift.Reader) error {
	groups := r.List(thrift.Struct)
	// A row group takes some bytes, so a false count cannot reserve much.
	f.GroupRows = make([]int64, 0, min(groups, len(f.raw)/16))
	var total int64
	var shapes []thrift.Shape // by column, when there are enough groups to gain by it
	for group := range groups {
		rows := int64(-1)
		for field := (thrift.Field{}); r.Next(&field); {
			switch field.Tag {
			case thrift.List | 1:
				n := r.List(thrift.Struct)
				if group == 0 {
					f.columns = n
					f.chunkAt = make([]uint32, 0, min(n*groups, len(f.raw)/16))
				}
				if group == 1 && groups > 16 {
					shapes = make([]thrift.Shape, min(f.columns, len(f.raw)/1024))
				}
				for column := 0; column < n && r.Err() == nil; column++ {
					f.chunkAt = append(f.chunkAt, uint32(r.Pos()))
					if column < len(shapes) {
						r.SkipLike(&shapes[column])
					} else {
						r.SkipStruct()
					}
				}
			case thrift.Int | 3:
				rows = r.Int()
			default:
				r.Skip(field)
			}
		}
		switch {
		case r.Err() != nil:
			return nil // the caller reports it
		case len(f.chunkAt) != (group+1)*f.columns:
			return fault.Corrupt("row group %d does not have the %d columns of the first", group, f.columns)
		case rows < 0 || rows > math.MaxInt64/2-total:
			return fault.Corrupt("row group %d has no valid row count", group)
		}
		total += rows
		f.hasEmptyGroup = f.hasEmptyGroup || rows == 0
		f.GroupRows = append(f.GroupRows, rows)
		f.BlockEnds = append(f.BlockEnds[:group/BlockGroups], total)
	}
	return nil
}

// Rows returns the number of rows in all row groups.
func (f *Footer) Rows() int64 {
	if len(f.BlockEnds) == 0 {
		return 0
	}
	return f.BlockEnds[len(f.BlockEnds)-1]
}

// Size returns the length of the footer in the file.
func (f *Footer) Size() int64 { return int64(len(f.raw)) }

// Hash returns the XXH64 of the footer's bytes.
func (f *Footer) Hash() uint64 { return xxhash.Sum64(f.raw) }

// Weight estimates the memory held, with room for statistics decoded later.
func (f *Footer) Weight() int {
	return 256 + cap(f.raw) + 8*len(f.GroupRows) + 40*len(f.chunkAt) + 64*f.Blocks()*f.columns
}

// Description returns the bytes that Schema and KeyValues depend on. Files for
// which they are equal can share the results.
func (f *Footer) Description() [4][]byte {
	return [4][]byte{f.schema, f.keyValues, f.orders, f.createdBy}
}

// Outline returns a footer that has the same Description, and no row groups.
func (f *Footer) Outline() []byte {
	const binaryType, listType, noStructs = 8, 9, 0x0c
	var raw []byte
	add := func(kind, id byte, value []byte) {
		if value != nil { // a header with no distance has the field's number after it, in zigzag form
			raw = append(append(raw, kind, 2*id), value...)
		}
	}
	add(listType, 2, f.schema)
	add(listType, 4, []byte{noStructs})
	add(listType, 5, f.keyValues)
	add(binaryType, 6, append(binary.AppendUvarint(nil, uint64(len(f.createdBy))), f.createdBy...))
	add(listType, 7, f.orders)
	return append(raw, 0)
}

// Fits checks that the row groups have a chunk for each leaf of the schema, and hold all of the file's rows.
func (f *Footer) Fits(s *Schema) error {
	if len(f.GroupRows) > 0 && f.columns != len(s.Leaves) {
		return fault.Corrupt("the schema has %d columns and the row groups have %d", len(s.Leaves), f.columns)
	}
	switch {
	case f.statedRows != f.Rows():
		f.countOnce.Do(func() { f.countError = f.checkRowCount(s) })
	case f.hasEmptyGroup:
		f.countOnce.Do(func() { f.countError = f.checkEmptyGroups(s) })
	}
	return f.countError
}

// KeyValues returns the file's key-value metadata.
func (f *Footer) KeyValues() (keys, values []string) {
	r := thrift.NewReader(f.keyValues, 0)
	for range r.List(thrift.Struct) {
		var key, value []byte
		for field := (thrift.Field{}); r.Next(&field); {
			switch field.Tag {
			case thrift.Binary | 1:
				key = r.Binary()
			case thrift.Binary | 2:
				value = r.Binary()
			default:
				r.Skip(field)
			}
		}
		if key != nil {
			keys, values = append(keys, string(key)), append(values, string(value))
		}
	}
	return keys, values
}
