package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A Snappy decoder that takes one element at a time waits for each tag before
// it can find the next, or guesses and mispredicts. This parser does neither.
// It takes every byte of a 16-byte lane for a tag, and computes where the next
// tag would be. Composing that map with itself by shuffles gives jumps of 2, 4
// and 8 elements, and a lane holds at most 8. So the lane's true entry point
// yields all its elements, and the next lane's entry point, in a few steps.
//
// Positions in a lane are biased by 0x70. One that has left the lane then has
// its top bit set, for which VPSHUFB gives 0, and a maximum keeps it as it is.
const (
	bias     = 0x70
	stopMark = 0xc0 // positions from here up follow an element that the parser cannot take
)

// lookup returns a table for VPSHUFB with an entry for each kind of element.
func lookup(literal, copy1, copy2, copy4 uint64) VecVirtual {
	return y(VMOVDQU, repeat(1, literal, copy1, copy2, copy4))
}

// jump moves each position by the map next.
func jump(next, positions Op) VecVirtual {
	return y(VPMAXUB, positions, y(VPSHUFB, positions, next))
}

// parse fills the batch's lists from the blocks that begin at b.src, up to and
// including last, and moves b.src to the first element that it did not list.
// It returns a bound on the batch's output, and its longest element.
func (b *batch) parse(last Register) (total, longest GPVirtual) {
	entry := x(VMOVDQU, repeat(1, bias))
	sums, maxima := zeroVector(), zeroVector()
	// A literal's distance is this, less its tag's biased position.
	distances := y(VMOVDQU, table(32, func(i int) int { return (anchorAhead + bias - 1 - i/16*16) >> (i % 2 * 8) }))
	advances, literalBits := lookup(2, 2, 3, 0xff), lookup(0x3f, 0, 0, 0)
	exit := GP64()
	XORL(b.end.As32(), b.end.As32())

	loop("parse")
	tags := y(VMOVDQU, at(b.src, 0))
	kinds := y(VPAND, repeat(1, 3), tags)
	upper := y(VPSRLW, U8(2), tags)
	payload := y(VPAND, upper, y(VPSHUFB, kinds, literalBits))
	next1 := y(VPADDB, table(32, func(i int) int { return bias + i%16 }), payload)
	next1 = y(VPADDUSB, y(VPSHUFB, kinds, advances), next1)
	next1 = y(VPOR, y(VPCMPGTB, repeat(1, 59), payload), next1)
	next2 := jump(next1, next1)
	next4 := jump(next2, next2)
	exits := y(VPSUBB, repeat(1, 16), jump(next4, next4))

	Comment("Only these steps depend on the block before.")
	cross := func(exits, entry Op) VecVirtual {
		return x(VPMAXUB, x(VPSUBB, repeat(1, 16), entry), x(VPSHUFB, entry, exits))
	}
	middle := cross(exits.AsX(), entry)
	positions := y(VINSERTI128, U8(1), middle, entry.AsY())
	VMOVDQA(cross(x(VEXTRACTI128, U8(1), exits), middle), entry)

	Comment("Word k of each lane becomes the position of its element k, in both bytes.")
	for step, next := range []VecVirtual{next1, next2, next4} {
		takes := table(32, func(i int) int { return -(i / 2 >> step & 1) })
		positions = y(VPMAXUB, positions, y(VPAND, takes, y(VPSHUFB, positions, next)))
	}
	pick := func(bytes Op) VecVirtual { return y(VPSHUFB, positions, bytes) }

	sizes := y(VPAND, upper, y(VPSHUFB, kinds, lookup(0x3f, 7, 0x3f, 0)))
	sizes = y(VPADDB, sizes, y(VPSHUFB, kinds, lookup(1, 4, 1, 0)))
	sizes = y(VPAND, repeat(2, 0xff), pick(sizes))
	VPADDW(sizes, sums, sums)
	VPMAXUW(sizes, maxima, maxima)

	high := y(VPAND, repeat(1, 7), y(VPSRLW, U8(5), tags))
	high = y(VPBLENDVB, y(VPSLLW, U8(6), tags), at(b.src, 2), high)
	offsets := y(VPBLENDVB, y(VMOVDQU, repeat(2, 0xff00)), pick(high), pick(y(VMOVDQU, at(b.src, 1))))
	literals := pick(y(VPSHUFB, kinds, lookup(0xff, 0, 0, 0xff))) // every stop counts as one, to record its place
	offsets = y(VPBLENDVB, literals, y(VPSUBW, y(VPSRLW, U8(8), positions), distances), offsets)
	VPSUBW(repeat(2, 32), distances, distances)
	classes := y(VPOR, literals, y(VPSUBUSW, offsets, sizes))
	heads := y(VPOR, sizes, y(VPSLLW, U8(8), classes))

	Comment("Append both lanes, each over the unused words of the one before.")
	inside, count := GP32(), GP64()
	VPMOVMSKB(positions, inside)
	NOTL(inside)
	VMOVDQU(heads.AsX(), b.head(b.end, 0))
	VMOVDQU(offsets.AsX(), b.offset(b.end, 0))
	MOVWLZX(inside.As16(), count.As32())
	POPCNTL(count.As32(), count.As32())
	ADDQ(b.end, count)
	VEXTRACTI128(U8(1), heads, b.head(count, 0))
	VEXTRACTI128(U8(1), offsets, b.offset(count, 0))
	POPCNTL(inside, inside)
	ADDQ(inside.As64(), b.end)

	ADDQ(U8(32), b.src)
	VMOVD(entry, exit.As32())
	CMPB(exit.As8(), U8(stopMark))
	JAE(LabelRef("stopped"))
	CMPQ(b.src, last)
	JBE(LabelRef("parse"))
	MOVBLZX(exit.As8(), exit.As32())
	LEAQ(indexed(b.src, exit, 1, -bias), b.src)
	JMP(LabelRef("parsed"))

	Label("stopped")
	SUBQ(U8(2), b.end)
	LEAQ(at(b.anchor, -1), b.src)
	SUBQ(loadWord(b.offset(b.end, 0)), b.src)

	Label("parsed")
	Comment("Pad with empty literals, for the unrolled loops.")
	VMOVDQU(x(VMOVDQU, repeat(2, 0xff00)), b.head(b.end, 0))
	VMOVDQU(x(VMOVDQU, repeat(2, anchorAhead)), b.offset(b.end, 0))
	return reduce(sums, VPADDW), reduce(maxima, VPMAXUW)
}

// reduce combines the words of v.
func reduce(v VecVirtual, combine any) GPVirtual {
	v = x(combine, x(VEXTRACTI128, U8(1), v), v.AsX())
	for _, shift := range []uint8{8, 4, 2} {
		v = x(combine, x(VPSRLDQ, U8(shift), v), v)
	}
	r := GP64()
	VPEXTRW(U8(0), v, r.As32())
	return r
}
