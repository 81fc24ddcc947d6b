package predicate

import (
	"bytes"
	"cmp"
	"math"
	"math/big"

	"github.com/winnow/winnow/filter"
	"github.com/winnow/winnow/internal/encoding"
	"github.com/winnow/winnow/internal/parquet"
	"github.com/winnow/winnow/internal/schema"
	"github.com/winnow/winnow/internal/selection"
)

// Pair compares two columns: exactly, whatever their scales and units, or as
// 64-bit floats when either is a float.
type Pair struct {
	Left, Right *schema.Field
	op          filter.Op
}

func (b *binder) compareColumns(op filter.Op, left, right filter.Column) (*Node, error) {
	x, err := b.scalar(left, false)
	if err != nil {
		return nil, err
	}
	y, err := b.scalar(right, true)
	if err != nil {
		return nil, err
	}
	numeric := func(c class) bool { return c == numberClass || c == floatClass }
	switch classX, classY := classOf(x), classOf(y); {
	case classX == nullClass:
		return b.compareWithLiteral(op, right, filter.Literal{})
	case classY == nullClass:
		return b.compareWithLiteral(op, left, filter.Literal{})
	case classX != classY && (!numeric(classX) || !numeric(classY)):
		return nil, b.fail(right.Pos, "column %v is %s and column %v is %s, so they cannot be compared", left, typeName(x), right, typeName(y))
	}
	return &Node{Op: Columns, Pair: &Pair{x, y, op}}, nil
}

// Side is one column's part in some rows.
type Side struct {
	Values encoding.Values
	Valid  selection.Bitmap // nil when no row is null
}

// Match overwrites dst with a bit for each row: whether it passes.
func (p *Pair) Match(dst selection.Bitmap, rows int, left, right *Side) {
	dst.Fill(rows, false)
	x, y := p.Left.Leaf, p.Right.Leaf
	var keysX, keysY []int64
	var compare func(a, b []byte) int
	if shareKeys(x, y) {
		keysX = keysOf(make([]int64, left.Values.Len), x, &left.Values)
		keysY = keysOf(make([]int64, right.Values.Len), y, &right.Values)
	} else {
		compare = comparer(x, y)
	}
	outcome := outcomes[p.op]
	for row, i, j := 0, 0, 0; row < rows; row++ {
		hasX, hasY := left.Valid == nil || left.Valid.Has(row), right.Valid == nil || right.Valid.Has(row)
		var passes bool
		switch {
		case !hasX || !hasY:
			passes = holdsWithNull(p.op, hasX == hasY)
		case compare == nil:
			passes = outcome[1+cmp.Compare(keysX[i], keysY[j])]
		default:
			passes = outcome[1+compare(left.Values.At(i), right.Values.At(j))]
		}
		if passes {
			dst.Set(row)
		}
		if hasX {
			i++
		}
		if hasY {
			j++
		}
	}
}

// shareKeys reports whether equal values of two leaves have equal integer keys.
func shareKeys(x, y *parquet.Leaf) bool {
	plain := func(d parquet.Domain) bool { return d < parquet.Uint64 || d == parquet.ShortDecimal }
	return !x.Domain.Textual() && (x.Domain == y.Domain || plain(x.Domain) && plain(y.Domain)) && unitOf(x).Cmp(unitOf(y)) == 0
}

func comparer(x, y *parquet.Leaf) func(a, b []byte) int {
	if x.Domain == parquet.Bytes {
		return bytes.Compare
	}
	readX, readY := stepReader{leaf: x}, stepReader{leaf: y}
	if x.Domain.Float() || y.Domain.Float() {
		return func(a, b []byte) int {
			return cmp.Compare(parquet.Float64.KeyOfFloat(readX.float(a)), parquet.Float64.KeyOfFloat(readY.float(b)))
		}
	}
	ratio := new(big.Rat).Quo(unitOf(x), unitOf(y))
	var scaledX, scaledY big.Int
	return func(a, b []byte) int {
		return scaledX.Mul(readX.steps(a), ratio.Num()).Cmp(scaledY.Mul(readY.steps(b), ratio.Denom()))
	}
}

// stepReader reads a leaf's values as numbers, reusing its memory.
type stepReader struct {
	leaf *parquet.Leaf
	n    big.Int
	wide [parquet.WideKeySize]byte
}

var wideKeyOfZero = new(big.Int).Lsh(big.NewInt(1), 8*parquet.WideKeySize-1)

// steps returns a value in the leaf's own unit.
func (r *stepReader) steps(v []byte) *big.Int {
	switch {
	case r.leaf.Domain.Textual():
		return r.n.Sub(r.n.SetBytes(r.leaf.AppendWideKey(r.wide[:0], v)), wideKeyOfZero)
	case r.leaf.Domain == parquet.Uint64:
		return r.n.SetUint64(uint64(r.leaf.Key(v)) ^ 1<<63)
	}
	return r.n.SetInt64(r.leaf.Key(v))
}

func (r *stepReader) float(v []byte) float64 {
	if d := r.leaf.Domain; d.Float() {
		return d.FloatOf(r.leaf.Key(v))
	}
	steps, scale := r.steps(v), r.leaf.Type.Scale
	if scale == 0 || steps.BitLen() <= 53 && scale <= 22 { // both are exact, so there is one rounding
		x, _ := steps.Float64()
		return x / math.Pow10(scale)
	}
	x, _ := new(big.Rat).SetFrac(steps, pow10(scale)).Float64()
	return x
}
