package dev.winnow.spark;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.connector.expressions.Cast;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Extract;
import org.apache.spark.sql.connector.expressions.GeneralScalarExpression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;

/** Spark's functions as Winnow's. Each method gives an operand that has Spark's very values, or else null. */
final class Functions {
  private static final int DEEPEST = 20;
  private static final List<DataType> INTEGERS =
      Arrays.asList(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);
  private static final Map<String, String> PARTS = new HashMap<>();

  static {
    String[] names = {
      "YEAR", "year", "QUARTER", "quarter", "MONTH", "month", "WEEK", "week", "DAY", "day", "DAY_OF_YEAR", "dayofyear",
      "DAY_OF_WEEK", "isodow", "YEAR_OF_WEEK", "isoyear", "HOUR", "hour", "MINUTE", "minute"
    };
    for (int i = 0; i < names.length; i += 2) {
      PARTS.put(names[i], names[i + 1]);
    }
  }

  private final WinnowTable table;

  Functions(WinnowTable table) {
    this.table = table;
  }

  /** Returns a column, or a function of columns. */
  Operand operand(Expression expression) {
    if (expression instanceof NamedReference) {
      return table.operand(expression);
    } else if (expression instanceof GeneralScalarExpression && ((GeneralScalarExpression) expression).name().equals("LOWER")) {
      return lower(argument(expression.children()[0], 1));
    }
    return expression instanceof Literal ? null : argument(expression, 0);
  }

  /**
   * Java lowers İ to two characters. Its other differences are among letters beyond ASCII, which
   * no literal in ASCII can tell apart. A few locales have more.
   */
  private static Operand lower(Operand text) {
    if (text == null || !isText(text) || Locale.getDefault().getLanguage().matches("tr|az|lt")) {
      return null;
    }
    Operand dotted = call("replace", DataTypes.StringType, text, text("\u0130"), text("i\u0307"));
    return call("lower", DataTypes.StringType, dotted).onlyAgainstAscii(call("lower", DataTypes.StringType, text));
  }

  private Operand argument(Expression expression, int depth) {
    if (expression instanceof Literal) {
      return literal(((Literal<?>) expression).dataType(), ((Literal<?>) expression).value());
    } else if (expression instanceof NamedReference) {
      return column(table.operand(expression));
    }
    List<Operand> args = new ArrayList<>();
    for (Expression child : expression.children()) {
      args.add(depth < DEEPEST ? argument(child, depth + 1) : null);
    }
    if (args.isEmpty() || args.contains(null)) {
      return null;
    } else if (expression instanceof Cast) {
      return cast(args.get(0), ((Cast) expression).dataType());
    } else if (expression instanceof Extract) {
      return part(PARTS.get(((Extract) expression).field()), args.get(0));
    }
    return expression instanceof GeneralScalarExpression ? function(expression, args) : null;
  }

  /** An integer is given Spark's type, which is wider than an unsigned one. */
  private static Operand column(Operand column) {
    if (column == null) {
      return null;
    } else if ("int".equals(column.kind()) && INTEGERS.contains(column.type)) {
      return cast(column, column.type);
    }
    boolean wallClock = "timestamp".equals(column.kind()) && column.type.equals(DataTypes.TimestampNTZType);
    return isText(column) || "date".equals(column.kind()) || wallClock ? column : null;
  }

  private static Operand literal(DataType type, Object value) {
    Operand typed = Operand.computed(null, type);
    if (value == null || typed == null) {
      return null;
    }
    ObjectNode term = Json.object();
    Conditions.putValues(term, typed, Collections.singletonList(value));
    typed = Operand.computed(term, type);
    return INTEGERS.contains(type) ? cast(typed, type) : typed;
  }

  private static Operand text(String value) {
    return literal(DataTypes.StringType, UTF8String.fromString(value));
  }

  private static Operand cast(Operand value, DataType to) {
    boolean widens = INTEGERS.contains(value.type) && INTEGERS.indexOf(to) >= INTEGERS.indexOf(value.type);
    boolean toDay = value.type.equals(DataTypes.TimestampNTZType) && to.equals(DataTypes.DateType);
    Operand cast = widens || toDay ? call("CAST", to, value, text(to.sql())) : null;
    return widens ? cast.valuedAs(value) : cast;
  }

  private static Operand part(String name, Operand time) {
    boolean ofClock = "hour".equals(name) || "minute".equals(name);
    if (name == null || !time.type.equals(ofClock ? DataTypes.TimestampNTZType : DataTypes.DateType)) {
      return null;
    }
    return toInt(call(name, DataTypes.LongType, time));
  }

  private static Operand toInt(Operand count) {
    return call("CAST", DataTypes.IntegerType, count, text("INT")).valuedAs(count);
  }

  private static Operand function(Expression expression, List<Operand> args) {
    String name = ((GeneralScalarExpression) expression).name();
    Operand first = args.get(0);
    Operand[] all = args.toArray(new Operand[0]);
    boolean oneType = args.stream().allMatch(arg -> arg.type.equals(first.type));
    switch (name) {
      case "+": // Spark offers arithmetic only where it fails on an overflow, as Winnow does
      case "-":
      case "*":
      case "ABS":
        return oneType && INTEGERS.contains(first.type) ? call(name, first.type, all) : null;
      case "%":
        return oneType && INTEGERS.contains(first.type) ? remainder(first, all[1], expression.children()[1]) : null;
      case "COALESCE":
      case "GREATEST":
      case "LEAST":
        return oneType ? call(name, first.type, all) : null;
      case "CHAR_LENGTH":
        return isText(first) ? toInt(call("length", DataTypes.LongType, first)) : null;
      case "TRIM":
      case "LTRIM":
      case "RTRIM":
        return isText(first) && all.length == 1 ? call(name, first.type, first, text(" ")) : null;
      case "CONCAT":
        return oneType && isText(first) && all.length < DEEPEST ? args.stream().reduce((a, b) -> call("||", a.type, a, b)).get() : null;
      case "SUBSTRING":
        return isText(first) && countsForward(expression.children()) ? call("substr", first.type, args.stream().map(Operand::uncast).toArray(Operand[]::new)) : null;
      default:
        return null;
    }
  }

  /** With a positive divisor it cannot fail, and is the same in any type. */
  private static Operand remainder(Operand dividend, Operand divisor, Expression written) {
    Operand typed = call("%", dividend.type, dividend, divisor);
    boolean positive = written instanceof Literal && ((Number) ((Literal<?>) written).value()).longValue() > 0;
    return positive ? typed.valuedAs(call("%", dividend.type, dividend.uncast(), divisor.uncast())) : typed;
  }

  /** The two differ on a start before the first character, and on a negative length. */
  private static boolean countsForward(Expression[] args) {
    return Arrays.stream(args).skip(1).allMatch(arg -> {
      Object value = arg instanceof Literal ? ((Literal<?>) arg).value() : null;
      return value instanceof Integer && (Integer) value > 0;
    });
  }

  private static boolean isText(Operand operand) {
    return "text".equals(operand.kind()) && !operand.field.uuid;
  }

  private static Operand call(String name, DataType result, Operand... args) {
    ObjectNode term = Json.object().put("function", name);
    ArrayNode terms = term.putArray("args");
    for (Operand arg : args) {
      terms.add(arg.term());
    }
    return Operand.computed(term, result);
  }
}
