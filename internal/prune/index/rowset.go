package index

import (
	"crypto/subtle"
	"encoding/binary"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/selection"
)

// A row set is a Roaring bitmap whose containers are blocks, so that a row
// group reads and verifies only its own.
//
//	container … | directory: count, then each container's number less the last's, and its length
//	container:    0, rows (2 each) | 1, words (8 each) | 2, first row and length less one (4 each) | 3, count, gaps (packed)
const (
	// ChunkRows is how many rows a container covers.
	ChunkRows  = 1 << 16
	chunkWords = ChunkRows / 64

	arrayContainer, bitmapContainer, runContainer, gapContainer = 0, 1, 2, 3
	// mostGaps is how many rows a container of gaps may have.
	mostGaps = 1 << 14
)

type rowSet struct {
	rows      int64
	directory ref
}

// directory lists a set's containers.
type directory struct {
	numbers []uint32
	blocks  []ref
}

func (s *Segment) directory(in *Section, at ref) (*directory, error) {
	return loadBlock(s, in, at, func(d *decoder) (*directory, int, error) {
		n := d.count()
		dir := &directory{make([]uint32, n), make([]ref, n)}
		var number, size int64
		for i := range n {
			step := d.number(1<<32 - 1 - number)
			d.require(step > 0 || i == 0)
			number += step
			dir.numbers[i], dir.blocks[i] = uint32(number), ref{Offset: size, Length: d.number(at.Offset - size)}
			size += dir.blocks[i].Length
		}
		for i := range dir.blocks {
			dir.blocks[i].Offset += at.Offset - size
		}
		return dir, 20 * n, d.err("a directory of rows")
	})
}

// within returns the containers whose numbers lie in [from, to).
func (d *directory) within(from, to int) directory {
	first, _ := slices.BinarySearch(d.numbers, uint32(from))
	end, _ := slices.BinarySearch(d.numbers, uint32(to))
	return directory{d.numbers[first:end], d.blocks[first:end]}
}

// toggle flips a container's rows in a chunk's bitmap.
func toggle(k kernel.Set, dst *[chunkWords]uint64, container []byte) error {
	if len(container) == 0 {
		return damaged("a container is empty")
	}
	switch kind, body := container[0], container[1:]; {
	case kind == arrayContainer && len(body)%2 == 0:
		for ; len(body) >= 2; body = body[2:] {
			row := binary.LittleEndian.Uint16(body)
			dst[row>>6] ^= 1 << (row & 63)
		}
	case kind == bitmapContainer && len(body)%8 == 0 && len(body) <= 8*chunkWords:
		xor(dst[:len(body)/8], kernel.As[uint64](body))
	case kind == runContainer && len(body)%4 == 0:
		for ; len(body) >= 4; body = body[4:] {
			first := int(binary.LittleEndian.Uint16(body))
			last := first + int(binary.LittleEndian.Uint16(body[2:]))
			if last >= ChunkRows {
				return damaged("a run leaves its container")
			}
			for word := first >> 6; word <= last>>6; word++ {
				dst[word] = ^dst[word]
			}
			dst[first>>6] ^= 1<<(first&63) - 1
			dst[last>>6] ^= ^uint64(1) << (last & 63)
		}
	case kind == gapContainer:
		return toggleGaps(k, dst, body)
	default:
		return damaged("a container is malformed")
	}
	return nil
}

func toggleGaps(k kernel.Set, dst *[chunkWords]uint64, body []byte) error {
	buf, d := rowBuffers.Get().(*[]uint32), decoder{rest: body}
	defer rowBuffers.Put(buf)
	*buf = sized(*buf, int(d.number(mostGaps)))
	unpack(&d, *buf, 16, k.Unpack32)
	if d.require(len(*buf) > 0 && k.PrefixSum32(*buf, 1, math.MaxUint32) < ChunkRows); !d.bad {
		for _, row := range *buf {
			dst[uint16(row)>>6] ^= 1 << (row & 63)
		}
	}
	return d.err("a container")
}

func xor(dst, src []uint64) {
	subtle.XORBytes(kernel.Bytes(dst), kernel.Bytes(dst), kernel.Bytes(src[:len(dst)]))
}

// Window is a bitmap of whole chunks of a section's units.
type Window struct {
	// First is the number of the first chunk.
	First int
	Bits  selection.Bitmap
}

func (w Window) end() int { return w.First + len(w.Bits)/chunkWords }

func (w Window) chunk(number int) *[chunkWords]uint64 {
	return (*[chunkWords]uint64)(w.Bits[(number-w.First)*chunkWords:])
}

// toggleSets flips in a window the rows of each set, given in the order of their blocks.
func (s *Segment) toggleSets(w Window, in *Section, sets ...*directory) error {
	var all directory
	for _, set := range sets {
		part := set.within(w.First, w.end())
		if len(sets) == 1 {
			all = part
			break
		}
		all.numbers, all.blocks = append(all.numbers, part.numbers...), append(all.blocks, part.blocks...)
	}
	return s.blocks(in, all.blocks, func(i int, container []byte) error {
		return toggle(s.file.Kernels, w.chunk(int(all.numbers[i])), container)
	})
}

func (s *Segment) directories(in *Section, sets []rowSet) ([]*directory, error) {
	dirs := make([]*directory, len(sets))
	return dirs, s.each(len(sets), func(i int) (err error) {
		dirs[i], err = s.directory(in, sets[i].directory)
		return err
	})
}

// scratch returns an empty bitmap of so many words. Give it to release.
func (s *Segment) scratch(words int) (selection.Bitmap, error) {
	buf, err := s.file.Budget.Get(8 * words)
	clear(buf)
	return kernel.As[uint64](buf), err
}

func (s *Segment) release(b selection.Bitmap) {
	if len(b) > 0 {
		s.file.Budget.PutView(kernel.Bytes(b))
	}
}
