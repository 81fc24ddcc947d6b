package codec

import (
	"encoding/binary"

	"github.com/winnow/winnow/internal/fault"
)

// A Snappy block is its size as a varint, then elements. The low two bits of
// an element's first byte, the tag, give its kind:
//
//	llllll00 bytes...           literal of l+1 bytes; l = 60..63: l is in the next 1..4 bytes
//	ooolll01 oooooooo           copy of l+4 bytes from o bytes back
//	llllll10 offset (2 bytes)   copy of l+1 bytes
//	llllll11 offset (4 bytes)   copy of l+1 bytes
//
// A copy longer than its offset repeats the bytes that it has just written.

// snappyHeader checks the block's own size, and returns where its elements begin.
func snappyHeader(src []byte, declared int) (int, error) {
	size, n := binary.Uvarint(src)
	if n <= 0 || n > binary.MaxVarintLen32 {
		return 0, fault.Corrupt("SNAPPY page does not begin with its size")
	}
	if size != uint64(declared) {
		return 0, wrongSize(Snappy, size, declared)
	}
	return n, nil
}

// snappy decodes until at least want bytes are final.
func (s *Stream) snappy(want int) (err error) {
	if s.read == 0 {
		if s.read, err = snappyHeader(s.src, len(s.dst)); err != nil {
			return err
		}
	}
	for s.filled < want {
		if s.literal > 0 {
			n := min(s.literal, want-s.filled+4096)
			copy(s.dst[s.filled:], s.src[s.read:][:n])
			s.filled, s.read, s.literal = s.filled+n, s.read+n, s.literal-n
		} else if err := s.snappyElement(); err != nil {
			return err
		}
	}
	if s.filled == len(s.dst) && s.read < len(s.src) {
		return tooLong(Snappy, len(s.dst))
	}
	return nil
}

// snappyElement decodes any one element, with every check. Of a literal it
// reads only the length.
func (s *Stream) snappyElement() error {
	src := s.src[s.read:]
	if len(src) == 0 {
		return wrongSize(Snappy, uint64(s.filled), len(s.dst))
	}
	tag := src[0]
	kind, length := tag&3, uint64(tag>>2)+1
	extra := [4]int{max(int(length)-60, 0), 1, 2, 4}[kind]
	if extra >= len(src) {
		return fault.Corrupt("SNAPPY page ends within an element")
	}
	var operand uint64
	for i, b := range src[1 : 1+extra] {
		operand |= uint64(b) << (8 * i)
	}
	switch {
	case kind == 0 && extra > 0:
		length = operand + 1
	case kind == 1:
		length, operand = uint64(tag>>2&7)+4, operand|uint64(tag>>5)<<8
	}
	if length > uint64(len(s.dst)-s.filled) {
		return tooLong(Snappy, len(s.dst))
	}
	s.read += 1 + extra
	if kind == 0 {
		if length > uint64(len(s.src)-s.read) {
			return fault.Corrupt("SNAPPY page ends within a literal")
		}
		s.literal = int(length)
		return nil
	}
	if operand == 0 || operand > uint64(s.filled) {
		return fault.Corrupt("SNAPPY page copies from %d bytes back at byte %d", operand, s.filled)
	}
	from, end := s.filled-int(operand), s.filled+int(length)
	for s.filled < end {
		s.filled += copy(s.dst[s.filled:end], s.dst[from:s.filled])
	}
	return nil
}
