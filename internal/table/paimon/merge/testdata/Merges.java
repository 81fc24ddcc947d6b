import java.math.BigDecimal;
import java.util.*;
import java.util.stream.*;
import org.apache.paimon.*;
import org.apache.paimon.data.*;
import org.apache.paimon.mergetree.compact.*;
import org.apache.paimon.schema.*;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.*;

/**
 * Prints what Paimon 2.1.0's own merge functions make of random records, one table a line.
 *
 * <p>java -cp PAIMON_BUNDLE_JAR Merges.java | gzip -9n > merges.jsonl.gz
 */
public class Merges {
    static final Random RANDOM = new Random(1);
    static final Map<String, String> VALUES = new TreeMap<>(Map.of(
            "BOOLEAN", "true|false",
            "TINYINT", "0|1|-1|2|3|-5|64|127|-128",
            "INT", "0|1|-1|2|3|-7|50000|2147483647",
            "BIGINT", "1|-1|2|3|4|-9|4294967296|-9223372036854775808",
            "FLOAT", "0|-0.0|0.1|3|-2.5|3e38|NaN",
            "DOUBLE", "0|-0.0|0.1|3|-2.5|1e308|NaN",
            "DECIMAL(4, 2)", "0|0.05|0.50|-0.25|2|3|99.99",
            "DECIMAL(38, 1)", "0.5|-2|4|9999999999999999999999999999999999999.9|-9000000000000000000000000000000000000",
            "STRING", "| |\u00a0|\u001c\u2003|a|b|\u00e9|a,b|c, ,a,|b a|a;;c"));
    static final String[] ANY = {"last_value", "last_non_null_value", "first_value", "first_non_null_value", "first_not_null_value", "max", "min"};

    static String pick(String... from) {
        return from[RANDOM.nextInt(from.length)];
    }

    static boolean oneIn(int n) {
        return RANDOM.nextInt(n) == 0;
    }

    static Object randomValue(DataType type) {
        if (oneIn(4)) return null;
        String s = pick(VALUES.get(type.toString()).split("\\|"));
        switch (type.getTypeRoot()) {
            case BOOLEAN: return Boolean.valueOf(s);
            case TINYINT: return Byte.valueOf(s);
            case INTEGER: return Integer.valueOf(s);
            case BIGINT: return Long.valueOf(s);
            case FLOAT: return Float.valueOf(s);
            case DOUBLE: return Double.valueOf(s);
            case VARCHAR: return BinaryString.fromString(s);
            default: return Decimal.fromBigDecimal(new BigDecimal(s), ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
        }
    }

    static void aggregate(Map<String, String> options, DataField field, boolean mayIgnore) {
        String prefix = "fields." + field.name() + ".", type = field.type().toString();
        String function = oneIn(2) ? pick(ANY)
                : type.equals("BOOLEAN") ? pick("bool_and", "bool_or") : type.equals("STRING") ? "listagg" : pick("sum", "product");
        if (!oneIn(6)) options.put(prefix + "aggregate-function", function);
        if (mayIgnore && oneIn(2)) options.put(prefix + "ignore-retract", "true");
        if (oneIn(3)) options.put(prefix + pick("sum", "product") + ".fail-on-overflow", "true");
        if (function.equals("listagg") && oneIn(2)) options.put(prefix + "distinct", "true");
        if (function.equals("listagg") && oneIn(2)) options.put(prefix + "list-agg-delimiter", pick("", ";;", ";"));
    }

    static Map<String, String> randomOptions(List<DataField> fields) {
        Map<String, String> options = new TreeMap<>();
        String engine = oneIn(8) ? pick("deduplicate", "first-row") : pick("partial-update", "aggregation");
        options.put("merge-engine", engine);
        boolean ignores = oneIn(4), removes = !ignores && oneIn(3);
        if (ignores) options.put(pick("ignore-delete", "partial-update.ignore-delete"), "true");
        if (oneIn(3)) options.put("sequence.field", pick("a", "e, a"));
        if (oneIn(2)) options.put("sequence.field.sort-order", "descending");
        if (oneIn(6)) options.put("fields.default-aggregate-function", engine.equals("aggregation") ? pick(ANY) : "last_non_null_value");
        if (engine.equals("partial-update") && !oneIn(4)) {
            boolean two = oneIn(2);
            options.put(two ? "fields.c.sequence-group" : pick("fields.c.sequence-group", "fields.c,e.sequence-group"), "b,d");
            if (two) options.put("fields.e.sequence-group", "a");
            if (removes) options.put("partial-update.remove-record-on-sequence-group", two ? pick("c", "e", "c,e") : "c");
            aggregate(options, fields.get(2), true);
            aggregate(options, fields.get(4), true);
        } else if (removes && !engine.equals("deduplicate") && !engine.equals("first-row")) {
            options.put(engine + ".remove-record-on-delete", "true");
        }
        if (engine.equals("aggregation")) fields.stream().skip(1).forEach(f -> aggregate(options, f, !removes));
        return options;
    }

    static List<String> show(InternalRow row) {
        List<String> values = new ArrayList<>();
        for (int i = 1; i < row.getFieldCount(); i++) values.add(Objects.toString(((GenericRow) row).getField(i), null));
        return values;
    }

    static Map<String, Object> randomKey(TableSchema schema, int retractions) {
        List<KeyValue> records = new ArrayList<>();
        List<Long> numbers = LongStream.range(0, 5).boxed().collect(Collectors.toList());
        Collections.shuffle(numbers, RANDOM);
        List<Object> shown = new ArrayList<>();
        for (long number : numbers.subList(0, 1 + RANDOM.nextInt(5))) {
            GenericRow row = GenericRow.of(schema.fields().stream().map(f -> f.id() == 0 ? 0 : randomValue(f.type())).toArray());
            RowKind kind = RowKind.fromByteValue((byte) (2 * RANDOM.nextInt(2) + (oneIn(retractions) ? 1 : 0)));
            records.add(new KeyValue().replace(GenericRow.of(0), number, kind, row));
            shown.add(new TreeMap<>(Map.of("Sequence", number, "Kind", kind.toByteValue(), "Values", show(row))));
        }
        FieldsComparator byFields = UserDefinedSeqComparator.create(schema.logicalRowType(), new CoreOptions(schema.options()));
        Comparator<KeyValue> order = (a, b) -> byFields == null ? 0 : byFields.compare(a.value(), b.value());
        records.sort(order.thenComparing(KeyValue::sequenceNumber));
        var merger = new ReducerMergeFunctionWrapper(org.apache.paimon.table.PrimaryKeyTableUtils.createMergeFunctionFactory(schema).create());
        Map<String, Object> key = new TreeMap<>(Map.of("Records", shown));
        try {
            merger.reset();
            records.forEach(merger::add);
            KeyValue result = merger.getResult();
            if (result != null && result.isAdd()) key.put("Row", show(result.value()));
        } catch (RuntimeException e) {
            key.put("Fails", true);
        }
        return key;
    }

    public static void main(String[] args) throws Exception {
        var out = new java.io.PrintStream(System.out, true, "UTF-8");
        for (int table = 0; table < (args.length > 0 ? Integer.parseInt(args[0]) : 250); table++) {
            List<DataField> fields = new ArrayList<>(List.of(new DataField(0, "id", DataTypes.INT().notNull())));
            for (String name : "abcde".split("")) {
                String type = oneIn(5) ? "STRING" : pick(VALUES.keySet().toArray(new String[0]));
                fields.add(new DataField(fields.size(), name, DataTypeJsonParser.parseAtomicTypeSQLString(type)));
            }
            TableSchema schema = new TableSchema(0, fields, 5, List.of(), List.of("id"), randomOptions(fields), "");
            out.println(JsonSerdeUtil.toFlatJson(new TreeMap<>(Map.of(
                    "Options", new TreeMap<>(schema.options()),
                    "Types", fields.stream().skip(1).map(f -> f.type().toString()).toList(),
                    "Keys", IntStream.range(0, 12).mapToObj(i -> randomKey(schema, i < 6 ? 3 : 12)).toList()))));
        }
    }
}
