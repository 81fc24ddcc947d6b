package output

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"
)

const (
	cellsPerBlock = 20_000 // held back to be aligned together
	widestText    = 100
	narrowestText = 20 // fitting the terminal cuts no further
	gutter        = "  "
)

// table aligns rows a block at a time. Columns only ever widen, and the header
// is repeated when they do.
type table struct {
	out     *bufio.Writer
	fields  []arrow.Field
	fit     int
	header  []string
	classes []class
	needed  []int // the widest cell so far in each column
	widths  []int // those of the last header printed
	block   [][]string
	rows    int64
	cut     int64
}

func newTable(w io.Writer, schema *arrow.Schema, fit int) *table {
	n := schema.NumFields()
	t := &table{out: bufio.NewWriterSize(w, bufferSize), fields: schema.Fields(), fit: fit, classes: make([]class, n), needed: make([]int, n)}
	for i, field := range t.fields {
		t.header = append(t.header, t.measure(i, field.Name))
	}
	return t
}

func (t *table) Write(batch arrow.RecordBatch) error {
	columns := make([]values, len(t.fields))
	for i, field := range t.fields {
		columns[i] = valuesOf(field, batch.Column(i), ' ')
		t.classes[i] = columns[i].class
	}
	var scratch []byte
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(columns))
		for i, v := range columns {
			text := "NULL"
			if v.isNull == nil || !v.isNull(row) {
				scratch = v.append(scratch[:0], row)
				if text = view(scratch); text == "NULL" {
					text = `"NULL"`
				}
			}
			cells[i] = t.measure(i, text)
		}
		t.block = append(t.block, cells)
		if len(t.block)*max(len(columns), 1) >= cellsPerBlock {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure returns a printable copy of text, and makes room for it in a column.
func (t *table) measure(column int, text string) string {
	cell := printable(text)
	t.needed[column] = max(t.needed[column], min(runewidth.StringWidth(cell), widestText))
	return cell
}

// printable escapes whatever could move a terminal's cursor or reorder its
// text. It stops well past the widest cell.
func printable(text string) string {
	var b strings.Builder
	for text != "" {
		if b.Len() > 16*widestText {
			// Spaces make sure that the cell is seen to be cut, whatever its width so far.
			return b.String() + strings.Repeat(" ", widestText+1)
		}
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if r >= ' ' && r <= '~' || !invalid && !unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			b.WriteString(text[:size])
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// layout narrows the widest text columns until the table fits, if that can.
func (t *table) layout() []int {
	widths := slices.Clone(t.needed)
	for limit := widestText; t.fit > 0 && limit >= narrowestText; limit-- {
		total := -len(gutter)
		for i := range widths {
			if t.classes[i] >= prose {
				widths[i] = min(widths[i], limit)
			}
			total += widths[i] + len(gutter)
		}
		if total <= t.fit {
			break
		}
	}
	for i, before := range t.widths {
		widths[i] = max(widths[i], before)
	}
	return widths
}

func (t *table) flush() error {
	if widths := t.layout(); !slices.Equal(widths, t.widths) {
		if t.widths != nil {
			t.print(nil)
		}
		t.widths = widths
		rules := make([]string, len(widths))
		for i, width := range widths {
			rules[i] = strings.Repeat("-", width)
		}
		t.print(t.header)
		t.print(rules)
	}
	for _, cells := range t.block {
		t.print(cells)
	}
	t.rows += int64(len(t.block))
	t.block = t.block[:0]
	return t.out.Flush()
}

// print leaves errors to the next Flush.
func (t *table) print(cells []string) {
	line := t.out.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			line = append(line, gutter...)
		}
		width := runewidth.StringWidth(cell)
		if width > t.widths[i] {
			cell = runewidth.Truncate(cell, t.widths[i], "…")
			width = runewidth.StringWidth(cell)
			t.cut++
		}
		padding := strings.Repeat(" ", max(t.widths[i]-width, 0))
		switch {
		case t.classes[i] <= float:
			line = append(append(line, padding...), cell...)
		case i < len(cells)-1:
			line = append(append(line, cell...), padding...)
		default:
			line = append(line, cell...)
		}
	}
	_, _ = t.out.Write(append(line, '\n'))
}

func (t *table) Close() error {
	if err := t.flush(); err != nil {
		return err
	}
	summary := plural(t.rows, "row")
	if t.cut > 0 {
		summary += "; " + plural(t.cut, "value") + " cut at …, which -f csv or -f jsonl gives in full"
	}
	_, _ = fmt.Fprintf(t.out, "(%s)\n", summary)
	return t.out.Flush()
}

// Abort leaves out the rows held back, and the closing count.
func (t *table) Abort() {}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
