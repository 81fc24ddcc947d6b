package dev.winnow.spark;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/** A column, a field inside structs, or a function of those, that a predicate or an order names. */
final class Operand {
  /** It is null for a function. */
  final String[] path;
  final Field field;
  final DataType type;
  private final ObjectNode function;
  /** If set, it has the same values as the function, though perhaps in another type of integer. */
  private final ObjectNode uncast;
  /** If set, this function is Spark's only as far as a literal in ASCII can tell, and that is how an index would spell it. */
  final Operand asIndexed;

  Operand(String[] path, Field field, DataType type) {
    this(path, field, type, null, null, null);
  }

  private Operand(String[] path, Field field, DataType type, ObjectNode function, ObjectNode uncast, Operand asIndexed) {
    this.path = path;
    this.field = field;
    this.type = type;
    this.function = function;
    this.uncast = uncast;
    this.asIndexed = asIndexed;
  }

  /** Returns null unless the type is an integer, a date or text that compares by bytes. */
  static Operand computed(ObjectNode term, DataType type) {
    String held = type.equals(DataTypes.StringType) ? "utf8" : type.equals(DataTypes.DateType) ? "date32" : null;
    if (Arrays.asList(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType).contains(type)) {
      held = "int64";
    }
    return held == null ? null : new Operand(null, Field.plain(held), type, term, null, null);
  }

  /** Returns the same function, for text that is Spark's only as far as a literal in ASCII can tell. */
  Operand onlyAgainstAscii(Operand asIndexed) {
    return new Operand(path, field, type, function, uncast, asIndexed);
  }

  /** Returns the same function, which has the values of another. */
  Operand valuedAs(Operand other) {
    return new Operand(path, field, type, function, other.uncast().term(), asIndexed);
  }

  /** Returns it without the casts that only give it Spark's type. An index is found by its expression, which a user writes without them. */
  Operand uncast() {
    return uncast == null ? this : new Operand(path, field, type, uncast, null, asIndexed);
  }

  /** Returns it as a term of internal/front/worker/condition.go. */
  ObjectNode term() {
    return path == null ? function : Json.object().set("column", Json.array(Arrays.asList(path)));
  }

  /** Returns the kind of its values, or null if Winnow does not compare them as Spark does. */
  String kind() {
    switch (field.type) {
      case "bool":
        return "bool";
      case "float16":
        return null;
      case "float32":
      case "float64":
        return "float";
      case "date32":
        return "date";
      case "timestamp":
        return "timestamp";
      case "decimal":
      case "uint64":
        return "decimal";
      case "utf8":
        return type.equals(DataTypes.StringType) ? "text" : null; // no other collation is by bytes
      case "binary":
      case "fixed_size_binary":
        return "bytes";
      default:
        return field.type.matches("u?int[0-9]+") ? "int" : null;
    }
  }

  /** Reports whether the values that Winnow returns are in the order of those that Spark is given. */
  boolean ranksAsItIs() {
    return kind() != null && !(field.finer && field.scale > 6);
  }

  /** Reports whether two stored values compare as the two that Spark is given, in any file. */
  boolean comparesAsItIs() {
    return kind() != null && !field.finer && asIndexed == null;
  }

  /** Reports whether a literal is of the column's own type, in the form that Spark computes with. */
  boolean takes(Literal<?> literal) {
    Object value = literal.value();
    if (field.uuid && value instanceof UTF8String && !Uuids.isCanonical((UTF8String) value)) {
      return false;
    } else if (asIndexed != null && value != null && !value.toString().chars().allMatch(c -> c < 128)) {
      return false;
    } else if (value instanceof Decimal) {
      return type instanceof DecimalType && ((Decimal) value).scale() <= ((DecimalType) type).scale();
    }
    return literal.dataType().equals(type)
        && (value == null
            || value instanceof Boolean
            || value instanceof Number
            || value instanceof UTF8String
            || value instanceof byte[]);
  }
}
