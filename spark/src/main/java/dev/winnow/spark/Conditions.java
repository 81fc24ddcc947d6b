package dev.winnow.spark;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Spark's predicates as the trees of internal/front/worker/condition.go. Spark does not test a pushed
 * predicate again, so each method gives one that is true, false and NULL for the very same rows, or
 * else null.
 */
final class Conditions {
  /** Deeper ones are left to Spark, so that neither Jackson nor the worker refuses them. */
  private static final int DEEPEST = 100;

  private final Functions functions;

  Conditions(WinnowTable table) {
    functions = new Functions(table);
  }

  ObjectNode translate(Predicate predicate) {
    return translate(predicate, 0);
  }

  private ObjectNode translate(Expression expression, int depth) {
    if (!(expression instanceof Predicate) || depth > DEEPEST) {
      return null;
    }
    String name = ((Predicate) expression).name();
    Expression[] operands = expression.children();
    switch (name) {
      case "ALWAYS_TRUE":
        return join("and");
      case "ALWAYS_FALSE":
        return join("or");
      case "AND":
      case "OR":
      case "NOT":
        return translateChain((Predicate) expression, depth);
      case "IS_NULL":
      case "IS_NOT_NULL":
        Operand tested = functions.operand(operands[0]);
        if (tested == null) {
          return null;
        }
        return name.equals("IS_NULL") ? test("is_null", tested) : join("not", test("is_null", tested));
      case "IN":
        return in(functions.operand(operands[0]), Arrays.asList(operands).subList(1, operands.length));
      case "STARTS_WITH":
      case "ENDS_WITH":
      case "CONTAINS":
        return match(name, functions.operand(operands[0]), operands[1]);
      case "=":
      case "<>":
      case "<=>":
      case "<":
      case "<=":
      case ">":
      case ">=":
        return operands[0] instanceof Literal
            ? compare(mirrored(name), functions.operand(operands[1]), operands[0])
            : compare(name, functions.operand(operands[0]), operands[1]);
      default:
        return null;
    }
  }

  /** A chain of ANDs or of ORs becomes one node, however long it is. */
  private ObjectNode translateChain(Predicate root, int depth) {
    ObjectNode joined = join(root.name().toLowerCase(Locale.ROOT));
    List<Expression> pending = new ArrayList<>(Arrays.asList(root.children()));
    for (int i = 0; i < pending.size(); i++) {
      Expression next = pending.get(i);
      if (!root.name().equals("NOT") && next instanceof Predicate && ((Predicate) next).name().equals(root.name())) {
        Collections.addAll(pending, next.children());
        continue;
      }
      ObjectNode term = translate(next, depth + 1);
      if (term == null) {
        return null;
      }
      ((ArrayNode) joined.get("terms")).add(term);
    }
    return joined;
  }

  private static String mirrored(String op) {
    return op.matches("<=?") ? op.replace('<', '>') : op.matches(">=?") ? op.replace('>', '<') : op;
  }

  private static ObjectNode join(String op, ObjectNode... terms) {
    ObjectNode node = Json.object().put("op", op);
    node.putArray("terms").addAll(Arrays.asList(terms));
    return node;
  }

  private static ObjectNode test(String op, Operand column) {
    return Json.object().put("op", op).set("operand", column.term());
  }

  private ObjectNode compare(String op, Operand column, Expression other) {
    if (column == null || column.kind() == null) {
      return null;
    } else if (other instanceof Literal) {
      return column.takes((Literal<?>) other) ? compareWith(op, column, ((Literal<?>) other).value()) : null;
    }
    Operand right = functions.operand(other);
    if (right == null || !right.comparesAsItIs() || !column.comparesAsItIs() || !right.type.equals(column.type)
        || right.field.uuid != column.field.uuid) {
      return null;
    }
    return test(op, column).set("other", right.term());
  }

  private static ObjectNode compareWith(String op, Operand column, Object value) {
    if (!needsRange(column, value)) {
      return withValues(op, column, Collections.singletonList(value));
    }
    switch (op) {
      case "=":
        return join("and", atLeast(column, value), atMost(column, value));
      case "<>":
        return join("not", compareWith("=", column, value));
      case "<=>":
        return join("and", join("not", test("is_null", column)), compareWith("=", column, value));
      case "<":
        return join("not", atLeast(column, value));
      case "<=":
        return atMost(column, value);
      case ">":
        return join("not", atMost(column, value));
      default:
        return atLeast(column, value);
    }
  }

  /**
   * Winnow compares in each file's own type. A microsecond of Spark's is then a range of
   * nanoseconds, and a double is rounded in a file that has the column as a float.
   */
  private static boolean needsRange(Operand column, Object value) {
    if (value instanceof Double) {
      double number = (Double) value;
      return !Double.isNaN(number) && (float) number != number;
    }
    return value != null && column.field.finer;
  }

  private static ObjectNode atLeast(Operand column, Object value) {
    return value instanceof Double && ((Double) value).floatValue() < (Double) value
        ? withValues(">", column, Collections.singletonList(Math.nextDown((Double) value)))
        : withValues(">=", column, Collections.singletonList(value));
  }

  private static ObjectNode atMost(Operand column, Object value) {
    if (value instanceof Long && (Long) value < Long.MAX_VALUE) {
      return withValues("<", column, Collections.singletonList((Long) value + 1));
    }
    return value instanceof Double && ((Double) value).floatValue() > (Double) value
        ? withValues("<", column, Collections.singletonList(Math.nextUp((Double) value)))
        : withValues("<=", column, Collections.singletonList(value));
  }

  private static ObjectNode in(Operand column, List<Expression> members) {
    if (column == null || column.kind() == null || members.isEmpty()) { // Spark's settings decide NULL IN ()
      return null;
    }
    List<Object> values = new ArrayList<>();
    List<ObjectNode> terms = new ArrayList<>();
    for (Expression member : members) {
      if (!(member instanceof Literal) || !column.takes((Literal<?>) member)) {
        return null;
      }
      Object value = ((Literal<?>) member).value();
      if (needsRange(column, value)) {
        terms.add(compareWith("=", column, value));
      } else {
        values.add(value);
      }
    }
    if (!values.isEmpty()) {
      terms.add(withValues("in", column, values));
    }
    return terms.size() == 1 ? terms.get(0) : join("or", terms.toArray(new ObjectNode[0]));
  }

  private static ObjectNode match(String name, Operand column, Expression pattern) {
    if (column == null || !column.type.equals(DataTypes.StringType) || column.field.uuid || !(pattern instanceof Literal)) {
      return null;
    }
    Object value = ((Literal<?>) pattern).value();
    if (!column.takes((Literal<?>) pattern) || value == null || !UTF8String.fromString(value.toString()).equals(value)) {
      return null;
    } else if (name.equals("ENDS_WITH")) {
      String like = "%" + value.toString().replaceAll("[%_\\\\]", "\\\\$0");
      return withValues("like", column, Collections.singletonList(UTF8String.fromString(like)));
    }
    return withValues(name.toLowerCase(Locale.ROOT), column, Collections.singletonList(value));
  }

  private static ObjectNode withValues(String op, Operand column, List<Object> values) {
    ObjectNode exact = putValues(test(op, column.uncast()), column, values);
    if (column.asIndexed == null || !op.matches("=|<=>|in|starts_with|contains|like")) {
      return exact;
    }
    // A match of ASCII takes in no character on which the two differ. So the first test adds nothing, but an index can serve it.
    return join("and", withValues(op, column.asIndexed, values), exact);
  }

  /** Gives a node some values of an operand's type. */
  static ObjectNode putValues(ObjectNode node, Operand column, List<Object> values) {
    ObjectNode typed = node.putObject("values").put("kind", column.kind());
    ArrayNode list = Json.array(Collections.emptyList());
    String listName = "numbers";
    for (Object value : values) {
      if (value == null) {
        typed.put("null", true);
      } else if (value instanceof Boolean) {
        list.add((Boolean) value ? 1 : 0);
      } else if (value instanceof Float || value instanceof Double) {
        list.add(Double.doubleToLongBits(((Number) value).doubleValue()));
      } else if (value instanceof Decimal) {
        int scale = ((DecimalType) column.type).scale();
        typed.put("scale", scale);
        list.add(((Decimal) value).toJavaBigDecimal().setScale(scale).unscaledValue());
        listName = "decimals";
      } else if (value instanceof Number) {
        list.add(((Number) value).longValue());
      } else if (column.field.uuid) {
        list.add(Uuids.bytes((UTF8String) value));
        listName = "bytes";
      } else {
        list.add(value instanceof UTF8String ? ((UTF8String) value).getBytes() : (byte[]) value);
        listName = "bytes";
      }
    }
    typed.set(listName, list);
    return node;
  }
}
