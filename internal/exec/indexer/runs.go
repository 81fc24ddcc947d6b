package indexer

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/winnow/winnow/internal/io/spool"
)

// runs is an external sort. Each run holds the keys of some consecutive rows in
// order, so merging them leaves each key's rows in order too. Nulls come first, and a key may come twice.
//
//	entry: the key's length and one, or 0 for nulls | key | count | each row less the one before
type runs struct {
	// first is the position of its first file.
	first int
	held  spool.Spool
	list  []run
	buf   []byte
	// open is the run being written.
	open run
	err  error
}

// run is where a run lies, and its least and greatest rows.
type run struct {
	start, end  int64
	least, most uint32
}

// addKey begins an entry, for nulls if the key is nil.
func (r *runs) addKey(key []byte, rows int, least, most uint32) {
	if len(r.buf) >= 32<<10 {
		r.flush()
	}
	if len(r.buf) == 0 && r.held.Size() == r.open.start {
		r.open.least = math.MaxUint32
	}
	r.open.least, r.open.most = min(r.open.least, least), max(r.open.most, most)
	size := uint64(len(key)) + 1
	if key == nil {
		size = 0
	}
	r.buf = binary.AppendUvarint(append(binary.AppendUvarint(r.buf, size), key...), uint64(rows))
}

// add gives a key some rows, which do not descend.
func (r *runs) add(key []byte, rows []uint32) {
	const mostInEntry = 1 << 14
	for ; len(rows) > 0; rows = rows[min(len(rows), mostInEntry):] {
		some, last := rows[:min(len(rows), mostInEntry)], uint32(0)
		r.addKey(key, len(some), some[0], some[len(some)-1])
		for _, row := range some {
			r.buf, last = binary.AppendUvarint(r.buf, uint64(row-last)), row
		}
	}
}

func (r *runs) flush() {
	if r.err == nil {
		_, r.err = r.held.Write(r.buf)
	}
	r.buf = r.buf[:0]
}

func (r *runs) endRun() error {
	r.flush()
	if r.held.Size() > r.open.start {
		r.open.end = r.held.Size()
		r.list, r.open = append(r.list, r.open), run{start: r.open.end}
	}
	return r.err
}

// cursor is the place in one run.
type cursor struct {
	from *io.SectionReader
	// unread is what has not been used of buf.
	buf, unread []byte
	err         error

	key  []byte
	null bool
	rows int // of the entry, which are yet to be read
}

func (r *runs) newCursor(of run, buffer int) *cursor {
	size := of.end - of.start
	return &cursor{from: io.NewSectionReader(&r.held, of.start, size), buf: make([]byte, max(2*binary.MaxVarintLen64, min(int64(buffer), size)))}
}

// refill reports whether there is anything left to read.
func (c *cursor) refill() bool {
	kept := copy(c.buf, c.unread)
	n, err := c.from.Read(c.buf[kept:])
	c.unread = c.buf[:kept+n]
	if err != nil && err != io.EOF {
		c.unread, c.err = nil, err
	}
	return len(c.unread) > 0
}

func (c *cursor) uvarint() uint64 {
	if len(c.unread) < binary.MaxVarintLen64 && !c.refill() {
		return 0
	}
	if first := c.unread[0]; first < 0x80 {
		c.unread = c.unread[1:]
		return uint64(first)
	}
	n, size := binary.Uvarint(c.unread)
	c.unread = c.unread[size:]
	return n
}

// next moves to the next entry, and reports whether there is one.
func (c *cursor) next() bool {
	if len(c.unread) == 0 && !c.refill() {
		return false
	}
	size := int(c.uvarint()) - 1
	c.key, c.null = c.key[:0], size < 0
	for len(c.key) < size && (len(c.unread) > 0 || c.refill()) {
		n := min(size-len(c.key), len(c.unread))
		c.key, c.unread = append(c.key, c.unread[:n]...), c.unread[n:]
	}
	c.rows = int(c.uvarint())
	return c.err == nil
}

func (c *cursor) appendRows(dst []uint32) []uint32 {
	row := uint32(0)
	for ; c.rows > 0; c.rows-- {
		row += uint32(c.uvarint())
		dst = append(dst, row)
	}
	return dst
}

// eachKey shows visit, in no order, the entries other than nulls of the runs that have rows in [from, to).
func eachKey(all []*runs, from, to int64, visit func(key []byte, rows []uint32)) error {
	var rows []uint32
	for _, r := range all {
		for _, each := range r.list {
			if int64(each.most) < from || int64(each.least) >= to {
				continue
			}
			c := r.newCursor(each, 128<<10)
			for c.next() {
				rows = c.appendRows(rows[:0])
				if !c.null {
					visit(c.key, rows)
				}
			}
			if c.err != nil {
				return c.err
			}
		}
	}
	return nil
}
