package index

import (
	"encoding/binary"
	"math/bits"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
)

// setWriter writes a row set. Nothing else may be written until it is finished.
type setWriter struct {
	w *Draft
	// mostGaps is up to how many rows a container may be written as gaps, which are slower to read than a bitmap.
	mostGaps int
	// The chunk being gathered, as runs of first and last rows, and how many those hold.
	number int
	runs   [][2]uint16
	rows   int

	directory       encoder
	containers, end int // so far, and the number of the last
	buf             []byte
	gaps            []uint32
}

// addRun adds the rows in [from, to), which come after all before.
func (s *setWriter) addRun(from, to int64) {
	for from < to {
		if number := int(from / ChunkRows); number != s.number {
			s.flush()
			s.number = number
		}
		stop := min(to, int64(s.number+1)*ChunkRows)
		if last := len(s.runs) - 1; last >= 0 && s.runs[last][1]+1 == uint16(from) {
			s.runs[last][1] = uint16(stop - 1)
		} else {
			s.runs = append(s.runs, [2]uint16{uint16(from), uint16(stop - 1)})
		}
		s.rows, from = s.rows+int(stop-from), stop
	}
}

// addChunk adds a whole container.
func (s *setWriter) addChunk(number int, rows selection.Bitmap) {
	runs, carry := 0, uint64(0)
	for _, word := range rows {
		runs, carry = runs+bits.OnesCount64(word&^(word<<1|carry)), word>>63
	}
	if words := selection.Words(rows.Last() + 1); 8*words < min(4*runs, 2*rows.Count()) {
		s.flush()
		s.number = number
		s.writeBitmap(rows[:words])
		return
	}
	for row := rows.Next(0); row >= 0; row = rows.Next(row + 1) {
		s.addRun(int64(number)*ChunkRows+int64(row), int64(number)*ChunkRows+int64(row)+1)
	}
}

// flush writes the chunk in the smallest of its forms.
func (s *setWriter) flush() {
	if s.rows == 0 {
		return
	}
	le, words := binary.LittleEndian, selection.Words(int(s.runs[len(s.runs)-1][1])+1)
	switch least := min(2*s.rows, 4*len(s.runs), 8*words); {
	case s.rows <= s.mostGaps && s.encodeGaps() < least:
		s.writeContainer()
	case least == 2*s.rows:
		s.buf = append(s.buf[:0], arrayContainer)
		for _, run := range s.runs {
			for row := int(run[0]); row <= int(run[1]); row++ {
				s.buf = le.AppendUint16(s.buf, uint16(row))
			}
		}
		s.writeContainer()
	case least == 8*words:
		var rows [chunkWords]uint64
		for _, run := range s.runs {
			selection.Bitmap(rows[:]).SetRange(int(run[0]), int(run[1])+1)
		}
		s.writeBitmap(rows[:words])
	default:
		s.buf = append(s.buf[:0], runContainer)
		for _, run := range s.runs {
			s.buf = le.AppendUint16(le.AppendUint16(s.buf, run[0]), run[1]-run[0])
		}
		s.writeContainer()
	}
	s.runs, s.rows = s.runs[:0], 0
}

// encodeGaps puts a container of gaps in buf, and returns its size.
func (s *setWriter) encodeGaps() int {
	s.gaps = s.gaps[:0]
	next := uint32(0)
	for _, run := range s.runs {
		s.gaps = append(append(s.gaps, uint32(run[0])-next), make([]uint32, run[1]-run[0])...)
		next = uint32(run[1]) + 1
	}
	s.buf = appendPacked(binary.AppendUvarint(append(s.buf[:0], gapContainer), uint64(s.rows)), s.gaps)
	return len(s.buf)
}

func (s *setWriter) writeBitmap(words []uint64) {
	s.buf = append(append(s.buf[:0], bitmapContainer), kernel.Bytes(words)...)
	s.writeContainer()
}

func (s *setWriter) writeContainer() {
	s.directory.number(int64(s.number - s.end))
	s.directory.number(s.w.block(s.buf).Length)
	s.containers, s.end = s.containers+1, s.number
}

// finish returns the set's directory, or nothing if it is empty. Another set may then begin.
func (s *setWriter) finish() ref {
	s.flush()
	if s.containers == 0 {
		return ref{}
	}
	var count encoder
	count.number(int64(s.containers))
	at := s.w.block(append(count, s.directory...))
	s.directory, s.containers, s.end = s.directory[:0], 0, 0
	return at
}
