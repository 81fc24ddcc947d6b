// Package index reads and writes indexes, and finds the rows that pass a test
// in them. docs/indexes.md gives the format, which later releases must go on reading.
//
// An index is a folder of segments. A segment never changes, and covers some files of one
// schema as if they were one long file:
//
//	WNDX | section … | manifest | manifest's length (4) | version (4) | WNDX
//
// Everything between the marks is in blocks, each with its own checksum, so a
// lookup verifies just what it reads. A segment can only save work: whatever is
// wrong with one is an error that the planner answers by scanning.
package index

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/parquet"
)

const (
	magic       = "WNDX"
	version     = 2
	trailerSize = 12
	sumSize     = 4
	// MostRows is how many rows a segment, and so an indexed file, can have.
	MostRows = math.MaxUint32
)

// The reasons for which a segment is ignored.
var (
	ErrStale   = errors.New("stale")
	ErrDamaged = errors.New("damaged")
	ErrNewer   = errors.New("newer")
)

func damaged(what string) error { return fault.New(ErrDamaged, "it is damaged: %s", what) }

// Kind is what a section holds. Readers pass over kinds that they do not know.
type Kind uint64

// The kinds.
const (
	Values   Kind = 1
	Trigrams Kind = 2
	Pages    Kind = 3
	Files    Kind = 4
)

// keyKinds numbers the domains for good, whatever becomes of package parquet's own numbers.
var keyKinds = [math.MaxUint8 + 1]uint8{
	parquet.Boolean: 1, parquet.Int8: 2, parquet.Int16: 3, parquet.Int32: 4, parquet.Int64: 5,
	parquet.Uint8: 6, parquet.Uint16: 7, parquet.Uint32: 8, parquet.Uint64: 9,
	parquet.Float16: 10, parquet.Float32: 11, parquet.Float64: 12, parquet.ShortDecimal: 13,
	parquet.Bytes: 14, parquet.LongDecimal: 15, parquet.Int96: 16,
}

// keyKindOf has the domain's number in its low byte, and above that the ID of the calendar from which the keys were rebased.
func keyKindOf(leaf *parquet.Leaf) uint64 {
	kind := uint64(keyKinds[leaf.Domain])
	if leaf.Calendar != nil {
		kind |= leaf.Calendar.ID << 8
	}
	return kind
}

// Indexable reports whether values like a leaf's can have a section of some kind.
func Indexable(leaf *parquet.Leaf, kind Kind) bool {
	return keyKinds[leaf.Domain] != 0 && (kind != Trigrams || leaf.Domain == parquet.Bytes)
}

// ref places a block, with its checksum, in its section. The zero value is no block.
type ref = parquet.Extent

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum starts from the block's offset, so that a sound block in the wrong place fails too.
func checksum(payload []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), castagnoli, payload)
}

type encoder []byte

func (e *encoder) number(n int64) { *e = binary.AppendUvarint(*e, uint64(n)) }

func (e *encoder) bytes(b []byte) {
	e.number(int64(len(b)))
	*e = append(*e, b...)
}

func (e *encoder) word(w uint64) { *e = binary.LittleEndian.AppendUint64(*e, w) }

func (e *encoder) flag(set bool) {
	if *e = append(*e, 0); set {
		(*e)[len(*e)-1] = 1
	}
}

func (e *encoder) ref(r ref) {
	e.number(r.Offset)
	e.number(r.Length)
}

// decoder gives zeros once anything is amiss, so that it is checked once, at the end.
type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) require(holds bool) {
	if !holds {
		d.rest, d.bad = nil, true
	}
}

// number reads a number that must lie from 0 to most.
func (d *decoder) number(most int64) int64 {
	n, size := binary.Uvarint(d.rest)
	d.require(size > 0 && most >= 0 && n <= uint64(most))
	if d.bad {
		return 0
	}
	d.rest = d.rest[size:]
	return int64(n)
}

// anyNumber is a bound under which sums of a few numbers cannot overflow.
const anyNumber = 1 << 60

// count reads the length of a list whose items take at least a byte each.
func (d *decoder) count() int { return int(d.number(int64(len(d.rest)))) }

func (d *decoder) take(n int) []byte {
	d.require(n <= len(d.rest))
	if d.bad {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) bytes() []byte { return d.take(d.count()) }

func (d *decoder) flag() bool { return d.number(1) == 1 }

func (d *decoder) fixed(size int) uint64 {
	var wide [8]byte
	copy(wide[:], d.take(size))
	return binary.LittleEndian.Uint64(wide[:])
}

// ref reads the place of a block that must lie in the first within bytes.
func (d *decoder) ref(within int64) (r ref) {
	r.Offset = d.number(within)
	r.Length = d.number(within - r.Offset)
	return r
}

func (d *decoder) err(what string) error {
	if d.bad {
		return damaged(what + " is malformed")
	}
	return nil
}

// AppendNumberKey appends the bytes that stand for an integer key, and sort as it does.
func AppendNumberKey(dst []byte, key int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(key)^1<<63)
}

func sharedPrefix(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// NumberKey undoes AppendNumberKey.
func NumberKey(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }
