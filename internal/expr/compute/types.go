package compute

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/format/schema"
)

// Kind is a family of types.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Boolean
	Integer
	Decimal
	Float
	Text
	Blob
	UUID
	Date
	Time
	Timestamp
	Interval
	List
	Map
	Struct
	Variant
	// Other is a type of which an expression can tell only where it is null.
	Other
)

// Type is the type of a value. It is never changed.
type Type struct {
	Kind Kind
	// Bits is the width of an Integer, a Float, or a Blob of a fixed length.
	Bits int
	// Scale counts the decimal places of a Decimal, or of the seconds in a Time, a Timestamp or an Interval.
	Precision, Scale int
	Unsigned         bool
	// Zoned marks a Timestamp that is an instant, JSON a Text that is a document, and Months an Interval that may have some.
	Zoned, JSON, Months bool
	// Children are a Struct's fields, a List's element, or a Map's entry: a Struct of key and value.
	Children []*Type
	// Names are those of a Struct's fields. An Other has its own here.
	Names []string
}

const (
	mostDigits    = 38
	micros, nanos = 6, 9
)

var (
	nullType      = &Type{Kind: Null}
	booleanType   = &Type{Kind: Boolean}
	integerType   = &Type{Kind: Integer, Bits: 32}
	bigintType    = &Type{Kind: Integer, Bits: 64}
	hugeintType   = &Type{Kind: Integer, Bits: 128}
	doubleType    = &Type{Kind: Float, Bits: 64}
	textType      = &Type{Kind: Text}
	jsonType      = &Type{Kind: Text, JSON: true}
	blobType      = &Type{Kind: Blob}
	dateType      = &Type{Kind: Date}
	timestampType = &Type{Kind: Timestamp, Scale: micros}
	instantType   = &Type{Kind: Timestamp, Scale: micros, Zoned: true}
)

func listOf(element *Type) *Type { return &Type{Kind: List, Children: []*Type{element}} }

// TypeOf returns the type that a column has in expressions.
func TypeOf(f *schema.Field) *Type {
	t := f.Arrow.Type
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	switch t := t.(type) {
	case *arrow.StructType:
		if schema.IsVariant(f.Arrow) {
			return variantType
		}
		return structOf(f.Children, schema.Names(f.Children))
	case *arrow.MapType:
		return &Type{Kind: Map, Children: []*Type{structOf(f.Children[0].Children, []string{"key", "value"})}}
	case arrow.ListLikeType:
		return listOf(TypeOf(f.Children[0]))
	case *arrow.TimestampType:
		if f.Elastic { // its unit depends on the values that a scan has met
			return &Type{Kind: Timestamp, Scale: micros, Zoned: t.TimeZone != ""}
		}
	}
	return plainType(t, schema.ExtensionName(f.Arrow))
}

func structOf(fields []*schema.Field, names []string) *Type {
	t := &Type{Kind: Struct, Names: names}
	for _, f := range fields {
		t.Children = append(t.Children, TypeOf(f))
	}
	return t
}

func plainType(t arrow.DataType, extension string) *Type {
	switch t := t.(type) {
	case *arrow.NullType:
		return nullType
	case *arrow.BooleanType:
		return booleanType
	case *arrow.Float16Type, *arrow.Float32Type:
		return &Type{Kind: Float, Bits: 32}
	case *arrow.Float64Type:
		return doubleType
	case arrow.DecimalType:
		if t.GetPrecision() <= mostDigits && t.GetScale() >= 0 && t.GetScale() <= t.GetPrecision() {
			return &Type{Kind: Decimal, Precision: int(t.GetPrecision()), Scale: int(t.GetScale())}
		}
	case arrow.BinaryDataType:
		if t.IsUtf8() {
			return &Type{Kind: Text, JSON: extension == jsonExtension}
		}
		return blobType
	case *arrow.FixedSizeBinaryType:
		if extension == uuidExtension {
			return &Type{Kind: UUID}
		}
		return &Type{Kind: Blob, Bits: 8 * t.ByteWidth}
	case *arrow.Date32Type:
		return dateType
	case *arrow.TimestampType:
		return &Type{Kind: Timestamp, Scale: 3 * int(t.Unit), Zoned: t.TimeZone != ""}
	case *arrow.DurationType:
		return &Type{Kind: Interval, Scale: 3 * int(t.Unit)}
	case arrow.TemporalWithUnit:
		return &Type{Kind: Time, Scale: 3 * int(t.TimeUnit())}
	case arrow.FixedWidthDataType:
		if arrow.IsInteger(t.ID()) {
			return &Type{Kind: Integer, Bits: t.BitWidth(), Unsigned: arrow.IsUnsignedInteger(t.ID())}
		}
	}
	return &Type{Kind: Other, Names: []string{t.String()}}
}

const jsonExtension, uuidExtension = "arrow.json", "arrow.uuid"

var (
	signedTypes   = map[int]arrow.DataType{8: &arrow.Int8Type{}, 16: &arrow.Int16Type{}, 32: &arrow.Int32Type{}, 64: &arrow.Int64Type{}, 128: &arrow.Decimal128Type{Precision: mostDigits}}
	unsignedTypes = map[int]arrow.DataType{8: &arrow.Uint8Type{}, 16: &arrow.Uint16Type{}, 32: &arrow.Uint32Type{}, 64: &arrow.Uint64Type{}}
)

// Field returns the Arrow field that holds values of the type.
func (t *Type) Field(name string) arrow.Field {
	if t.Kind == Variant {
		return schema.VariantField(name)
	}
	f := arrow.Field{Name: name, Type: t.arrowType(), Nullable: true}
	if t.JSON {
		return schema.AsExtension(f, jsonExtension)
	} else if t.Kind == UUID {
		return schema.AsExtension(f, uuidExtension)
	}
	return f
}

func (t *Type) arrowType() arrow.DataType {
	unit := arrow.TimeUnit(t.Scale / 3)
	switch {
	case t.Kind == Boolean:
		return arrow.FixedWidthTypes.Boolean
	case t.Kind == Integer && t.Unsigned:
		return unsignedTypes[t.Bits]
	case t.Kind == Integer:
		return signedTypes[t.Bits]
	case t.Kind == Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == Float && t.Bits == 32:
		return arrow.PrimitiveTypes.Float32
	case t.Kind == Float:
		return arrow.PrimitiveTypes.Float64
	case t.Kind == Text:
		return arrow.BinaryTypes.String
	case t.Kind == Blob && t.Bits == 0:
		return arrow.BinaryTypes.Binary
	case t.Kind == Blob:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Bits / 8}
	case t.Kind == UUID:
		return &arrow.FixedSizeBinaryType{ByteWidth: 16}
	case t.Kind == Date:
		return arrow.FixedWidthTypes.Date32
	case t.Kind == Time && t.Scale < micros:
		return &arrow.Time32Type{Unit: unit}
	case t.Kind == Time:
		return &arrow.Time64Type{Unit: unit}
	case t.Kind == Timestamp && t.Zoned:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case t.Kind == Timestamp:
		return &arrow.TimestampType{Unit: unit}
	case t.Kind == Interval:
		return &arrow.DurationType{Unit: unit}
	case t.Kind == List:
		return arrow.ListOfField(t.Children[0].Field("element"))
	case t.Kind == Map:
		key := t.Children[0].Children[0].Field("key")
		key.Nullable = false
		return arrow.MapOfFields(key, t.Children[0].Children[1].Field("value"))
	case t.Kind == Variant:
		return schema.VariantField("").Type
	case t.Kind == Struct:
		fields := make([]arrow.Field, len(t.Children))
		for i, child := range t.Children {
			fields[i] = child.Field(t.Names[i])
		}
		return arrow.StructOf(fields...)
	}
	return arrow.Null
}

var (
	kindNames = [...]string{
		Null: "NULL", Boolean: "BOOLEAN", Float: "FLOAT", Text: "VARCHAR", Blob: "BLOB", UUID: "UUID", Date: "DATE", Time: "TIME",
		Timestamp: "TIMESTAMP", Interval: "INTERVAL", Map: "MAP", Struct: "STRUCT", Variant: "VARIANT",
	}
	integerNames = map[int]string{8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT", 128: "HUGEINT"}
)

// String gives the type's name in SQL.
func (t *Type) String() string {
	switch {
	case t.Kind == Integer && t.Unsigned:
		return "U" + integerNames[t.Bits]
	case t.Kind == Integer:
		return integerNames[t.Bits]
	case t.Kind == Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Float && t.Bits == 64:
		return "DOUBLE"
	case t.JSON:
		return "JSON"
	case t.Zoned:
		return "TIMESTAMPTZ"
	case t.Kind == Timestamp && t.Scale != micros:
		return "TIMESTAMP_" + strings.ToUpper(arrow.TimeUnit(t.Scale/3).String())
	case t.Kind == List:
		return t.Children[0].String() + "[]"
	case t.Kind == Other:
		return t.Names[0]
	}
	return kindNames[t.Kind]
}

// InFull is a spelling that no other type has. Indexes store it.
func (t *Type) InFull() string {
	switch {
	case t.Kind == Struct || t.Kind == List || t.Kind == Map:
		return fmt.Sprintf("%s%q%v", kindNames[t.Kind], t.Names, lists.Map(t.Children, (*Type).InFull))
	case t.Kind == Time || t.Kind == Interval || t.Zoned:
		return fmt.Sprintf("%v(%d,%t)", t, t.Scale, t.Months)
	case (t.Kind == Blob || t.Kind == Float) && t.Bits > 0:
		return fmt.Sprintf("%v(%d)", t, t.Bits)
	}
	return t.String()
}

// Equal reports whether two types are the same.
func (t *Type) Equal(u *Type) bool {
	return t == u || t.Kind == u.Kind && t.Bits == u.Bits && t.Precision == u.Precision && t.Scale == u.Scale &&
		t.Unsigned == u.Unsigned && t.Zoned == u.Zoned && t.JSON == u.JSON && t.Months == u.Months &&
		slices.Equal(t.Names, u.Names) && slices.EqualFunc(t.Children, u.Children, (*Type).Equal)
}

// holdsAny reports whether the type, or one within it, passes a test.
func (t *Type) holdsAny(test func(*Type) bool) bool {
	return test(t) || slices.ContainsFunc(t.Children, func(child *Type) bool { return child.holdsAny(test) })
}

func (t *Type) numeric() bool { return t.Kind == Integer || t.Kind == Decimal || t.Kind == Float }
func (t *Type) dated() bool   { return t.Kind == Date || t.Kind == Timestamp }

// isListOfNulls reports whether the type is that of [], which goes with any list.
func (t *Type) isListOfNulls() bool { return t.Kind == List && t.Children[0].Kind == Null }

// Plain reports whether the type's values can be compared.
func (t *Type) Plain() bool { return t.Kind < List && !t.Months }

// storage is which of a vector's slices holds its values.
type storage uint8

const (
	inNothing storage = iota
	inInts
	inWides
	inFloats
	inText
	inLists
	inFields
	inVariants
)

func (t *Type) storage() storage {
	switch t.Kind {
	case Null, Other:
		return inNothing
	case Float:
		return inFloats
	case Text, Blob, UUID:
		return inText
	case List, Map:
		return inLists
	case Struct:
		return inFields
	case Variant:
		return inVariants
	}
	if t.Kind == Decimal || t.Months || t.Bits == 128 || t.Bits == 64 && t.Unsigned {
		return inWides
	}
	return inInts
}

// limits returns the least and the greatest steps of an Integer, a Decimal or a Date.
func (t *Type) limits() (least, most wide) {
	switch {
	case t.Kind == Decimal || t.Bits == 128:
		most = widePow10[t.digits()].Sub(wideOf(1))
		return most.Negate(), most
	case t.Unsigned:
		return wide{}, wideOfUnsigned(math.MaxUint64 >> (64 - t.Bits))
	case t.Kind == Date:
		return wideOf(math.MinInt32), wideOf(math.MaxInt32)
	}
	return wideOf(math.MinInt64 >> (64 - t.Bits)), wideOf(math.MaxInt64 >> (64 - t.Bits))
}

// digits returns how many an exact number may have.
func (t *Type) digits() int {
	if t.Kind == Decimal {
		return t.Precision
	} else if t.Bits == 64 && t.Unsigned {
		return 20
	}
	return map[int]int{8: 3, 16: 5, 32: 10, 64: 19, 128: mostDigits}[t.Bits]
}

// namedTypes has what CAST takes, apart from decimals.
var namedTypes = func() map[string]*Type {
	all := map[string]*Type{}
	for names, t := range map[string]*Type{
		"BOOLEAN BOOL": booleanType, "TINYINT INT1": {Kind: Integer, Bits: 8}, "SMALLINT INT2 INT16 SHORT": {Kind: Integer, Bits: 16},
		"INTEGER INT INT4 INT32": integerType, "BIGINT INT8 INT64 LONG": bigintType, "HUGEINT INT128": hugeintType,
		"FLOAT REAL FLOAT4": {Kind: Float, Bits: 32}, "DOUBLE FLOAT8": doubleType,
		"VARCHAR TEXT STRING CHAR": textType, "JSON": jsonType, "BLOB BINARY BYTEA VARBINARY": blobType, "UUID": {Kind: UUID},
		"VARIANT": variantType, "DATE": dateType, "TIME": {Kind: Time, Scale: micros}, "INTERVAL": {Kind: Interval, Scale: micros},
		"TIMESTAMP DATETIME TIMESTAMP_US": timestampType, "TIMESTAMPTZ": instantType,
		"TIMESTAMP_S": {Kind: Timestamp}, "TIMESTAMP_MS": {Kind: Timestamp, Scale: 3}, "TIMESTAMP_NS": {Kind: Timestamp, Scale: nanos},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = t
		}
	}
	for bits := range unsignedTypes {
		all["U"+integerNames[bits]] = &Type{Kind: Integer, Bits: bits, Unsigned: true}
	}
	return all
}()
