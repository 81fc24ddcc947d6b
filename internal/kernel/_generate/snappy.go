package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The Snappy decoder works in batches: it parses some input into two lists of
// 16-bit words, and then runs the lists without a branch that depends on the
// kind or the length of an element.
//
//	head    length | class<<8; class is 0 for a copy, -1 for a literal,
//	        and positive for a copy that overlaps its own output
//	offset  how far back the bytes are: from the output, or from the anchor for a literal
//
// A batch counts only once it is complete. On any doubt the function returns
// the position of the batch's start, and Go takes over and names the fault.
const (
	batchBytes  = 1024            // of input; the most output, 22 times that, fits a word
	listBytes   = batchBytes + 32 // an element takes at least two bytes, and there is padding
	longestMove = 64
	anchorAhead = batchBytes + longestMove // of the batch's start, so that no literal seems to overlap
	blockReach  = 32 + longestMove         // the input that a block's elements may read
	longLiteral = 2048                     // from here up memmove repays a return to Go
	unroll      = 8
)

type batch struct {
	src, dst GPVirtual // the next byte of each
	first    Register  // of the output
	anchor   GPVirtual
	i, end   GPVirtual // in bytes of a list
	lists    Mem
}

func (b *batch) head(i Register, k int) Mem   { return b.lists.Offset(2*k).Idx(i, 1) }
func (b *batch) class(i Register, k int) Mem  { return b.head(i, k).Offset(1) }
func (b *batch) offset(i Register, k int) Mem { return b.head(i, k).Offset(listBytes) }

func snappy() {
	function("snappyAVX2", "(dst, src []byte, filled, read, want int) (newFilled, newRead int)",
		"decodes whole elements until want bytes are filled, or it meets one that it leaves to Go.\n"+
			"// It fills no further than len(dst)-64, and may overwrite the rest.")
	b := &batch{first: base("dst"), anchor: GP64(), i: GP64(), end: GP64(), lists: AllocLocal(2 * listBytes)}
	b.dst = address(indexed(b.first, scalar("filled"), 1, 0))
	b.src = address(indexed(base("src"), scalar("read"), 1, 0))
	want := local(address(indexed(b.first, scalar("want"), 1, 0)))
	dstLimit := local(address(indexed(b.first, length("dst"), 1, -longestMove)))
	srcLimit := local(address(indexed(base("src"), length("src"), 1, -blockReach)))
	doneDst, doneSrc := local(b.dst), local(b.src)

	Label("batch")
	MOVQ(b.dst, doneDst)
	MOVQ(b.src, doneSrc)
	CMPQ(b.dst, want)
	JGE(LabelRef("leave"))
	CMPQ(b.src, srcLimit)
	JGT(LabelRef("leave"))
	tag := loadByte(at(b.src, 0))
	RORB(U8(2), tag.As8()) // the kind on top
	CMPB(tag.As8(), U8(0xc0))
	JAE(LabelRef("leave"))
	SUBL(U8(60), tag.As32())
	CMPL(tag.As32(), U8(4))
	JB(LabelRef("literal"))

	last := address(at(b.src, batchBytes-32))
	CMPQ(last, srcLimit)
	CMOVQGT(srcLimit, last)
	LEAQ(at(b.src, anchorAhead), b.anchor)
	total, longest := b.parse(last)
	ADDQ(b.dst, total)
	CMPQ(total, dstLimit)
	JGT(LabelRef("leave"))
	b.run(longest)

	Label("literal")
	b.literal(tag, dstLimit, srcLimit)

	Label("leave")
	filled, read := clone(doneDst), clone(doneSrc)
	SUBQ(b.first, filled)
	SUBQ(base("src"), read)
	Store(filled, Return("newFilled"))
	Store(read, Return("newRead"))
	VZEROUPPER()
	RET()
}

// literal copies a literal whose length follows its tag in extra+1 bytes.
func (b *batch) literal(extra GPVirtual, dstLimit, srcLimit Mem) {
	size := loadLong(at(b.src, 1))
	from, to := address(indexed(b.src, extra, 1, 2)), clone(b.dst)
	BZHIQ(address(Mem{Index: extra, Scale: 8, Disp: 8, Base: zero()}), size, size)
	CMPQ(size, U32(longLiteral))
	JAE(LabelRef("leave"))
	LEAQ(indexed(from, size, 1, 1), b.src)
	LEAQ(indexed(to, size, 1, 1), b.dst)
	CMPQ(b.src, srcLimit)
	JGT(LabelRef("leave"))
	CMPQ(b.dst, dstLimit)
	JGT(LabelRef("leave"))
	Label("literal_move")
	move(from, to, longestMove)
	ADDQ(U8(longestMove), from)
	ADDQ(U8(longestMove), to)
	CMPQ(to, b.dst)
	JB(LabelRef("literal_move"))
	JMP(LabelRef("batch"))
}

// move copies width bytes, a multiple of 16, loading them all first.
func move(from, to Register, width int) {
	var parts []VecVirtual
	for done := 0; done < width; done += 32 {
		if width-done == 16 {
			parts = append(parts, x(VMOVDQU, at(from, done)))
		} else {
			parts = append(parts, y(VMOVDQU, at(from, done)))
		}
	}
	for i, part := range parts {
		VMOVDQU(part, at(to, 32*i))
	}
}

// run picks the cheapest loop that suits the whole batch.
func (b *batch) run(longest Register) {
	XORL(b.i.As32(), b.i.As32())
	filled := clone(b.dst)
	SUBQ(b.first, filled)
	b.pickWords(filled)
	widths := []int{16, 32, 48, longestMove}
	name := func(width int, checked bool) string {
		return fmt.Sprintf("%s%d", map[bool]string{true: "checked", false: "run"}[checked], width)
	}
	pick := func(checked bool) {
		for _, width := range widths[:len(widths)-1] {
			CMPQ(longest, U8(width))
			JBE(LabelRef(name(width, checked)))
		}
		JMP(LabelRef(name(longestMove, checked)))
	}
	Comment("After 64 KiB no offset can reach before the output.")
	CMPQ(filled, U32(1<<16))
	JB(LabelRef("early"))
	pick(false)
	Label("early")
	pick(true)
	for _, width := range widths {
		b.elements(name(width, false), width, false)
		b.elements(name(width, true), width, true)
	}
	b.words()
}

// element runs element k from b.i, or jumps to unusual.
func (b *batch) element(k, width int, checked bool, unusual string) {
	offset, from := loadWord(b.offset(b.i, k)), clone(b.dst)
	if checked {
		CMPQ(address(indexed(b.first, offset, 1, 0)), b.dst)
		JA(LabelRef(unusual))
	}
	CMPB(b.class(b.i, k), U8(0))
	JGT(LabelRef(unusual))
	CMOVQLT(b.anchor, from)
	SUBQ(offset, from)
	move(from, b.dst, width)
	ADDQ(loadByte(b.head(b.i, k)), b.dst)
}

// elements runs a batch in which no element is longer than width.
func (b *batch) elements(name string, width int, checked bool) {
	loop(name)
	for k := range unroll {
		b.element(k, width, checked, fmt.Sprintf("%s_unusual%d", name, k))
	}
	ADDQ(U8(2*unroll), b.i)
	Label(name + "_next")
	CMPQ(b.i, b.end)
	JB(LabelRef(name))
	JMP(LabelRef("batch"))
	for k := unroll - 1; k > 0; k-- {
		Label(fmt.Sprintf("%s_unusual%d", name, k))
		ADDQ(U8(2), b.i)
	}
	Label(name + "_unusual0")
	b.unusual(name, name+"_next")
}

// unusual runs any one element with every check, steps over it and jumps to next.
func (b *batch) unusual(name, next string) {
	offset, size := loadWord(b.offset(b.i, 0)), loadByte(b.head(b.i, 0))
	from, to := clone(b.anchor), clone(b.dst)
	ADDQ(size, b.dst)
	ADDQ(U8(2), b.i)
	SUBQ(offset, from)
	CMPB(b.class(b.i, -1), U8(0))
	JLT(LabelRef(name + "_apart"))
	MOVQ(to, from)
	SUBQ(offset, from)
	CMPQ(from, b.first)
	JLT(LabelRef("leave"))
	CMPQ(offset, size)
	JAE(LabelRef(name + "_apart"))
	CMPQ(offset, U8(16))
	JA(LabelRef(name + "_steps"))

	Comment("A short period is spread by a shuffle.")
	SUBQ(U8(1), offset)
	JB(LabelRef("leave"))
	SHLQ(U8(6), offset)
	periods := address(table(16*64, func(i int) int { return i % 64 % (i/64 + 1) }))
	period := y(VBROADCASTI128, at(from, 0))
	VMOVDQU(y(VPSHUFB, indexed(periods, offset, 1, 0), period), at(to, 0))
	VMOVDQU(y(VPSHUFB, indexed(periods, offset, 1, 32), period), at(to, 32))
	JMP(LabelRef(next))

	Label(name + "_steps")
	Comment("A longer one is loaded once, and stored at each repeat.")
	low, high := y(VMOVDQU, at(from, 0)), y(VMOVDQU, at(from, 32))
	VMOVDQU(high, at(to, 32))
	Label(name + "_step")
	VMOVDQU(low, at(to, 0))
	ADDQ(offset, to)
	CMPQ(to, b.dst)
	JB(LabelRef(name + "_step"))
	JMP(LabelRef(next))

	Label(name + "_apart")
	move(from, to, longestMove)
	JMP(LabelRef(next))
}

// pickWords jumps to the loop for 8-byte values if the batch begins like them.
func (b *batch) pickWords(filled Register) {
	CMPQ(filled, U8(8))
	JB(LabelRef("not_words"))
	CMPQ(b.end, U8(34))
	JB(LabelRef("not_words"))
	pairs := y(VPADDW, b.head(b.i, 1), y(VMOVDQU, b.head(b.i, 0)))
	matches := GP32()
	VPMOVMSKB(y(VPCMPEQW, repeat(2, 0xff08), pairs), matches)
	POPCNTL(matches, matches)
	CMPL(matches, U8(2*7))
	JAE(LabelRef("words"))
	Label("not_words")
}

// words runs a batch of 8-byte values, each a literal for its low bytes and a
// copy of the rest from another value, often the one before. A load that spans
// two recent stores stalls until both reach the cache, so this loop stores each
// value whole, and keeps the last one in a register.
func (b *batch) words() {
	Label("words")
	masks := address(table(8*8, func(i int) int { return -min(1, max(0, i/8-i%8)) }))
	harmless := address(at(b.anchor, -anchorAhead))
	previous := GP64()
	Label("words_resume")
	CMPQ(b.i, b.end)
	JAE(LabelRef("batch"))
	MOVQ(at(b.dst, -8), previous)

	loop("word")
	size, sum := loadByte(b.head(b.i, 0)), GP32()
	IMUL3L(U32(0xffff), size.As32(), sum) // moves the literal's length over to the copy's
	ADDL(b.head(b.i, 0), sum)
	CMPL(sum, U32(0x0008ff00))
	JNE(LabelRef("not_word"))
	offset, from, literal := loadWord(b.offset(b.i, 1)), clone(b.dst), clone(b.anchor)
	SUBQ(loadWord(b.offset(b.i, 0)), literal)
	SUBQ(offset, from)
	CMPQ(from, b.first)
	JLT(LabelRef("not_word"))
	CMPQ(offset, U8(8))
	JB(LabelRef("not_word"))
	CMOVQEQ(harmless, from)
	CMOVQNE(at(from, 0), previous)
	mask := clone(indexed(masks, size, 8, 0))
	ANDNQ(previous, mask, previous)
	ANDQ(at(literal, 0), mask)
	ORQ(mask, previous)
	MOVQ(previous, at(b.dst, 0))
	ADDQ(U8(8), b.dst)
	ADDQ(U8(4), b.i)
	CMPQ(b.i, b.end)
	JB(LabelRef("word"))
	JMP(LabelRef("batch"))

	Label("not_word")
	b.unusual("words", "words_resume")
}
