import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.paimon.casting.CastExecutor;
import org.apache.paimon.casting.CastExecutors;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeCasts;
import org.apache.paimon.types.DataTypes;

/** Every atomic type as a bucket key, a primary key, a partition and a value; nested types; casts. */
record TypeFixtures(Path out) {
    /** The values are separated by bars. */
    private record Type(String name, String sql, String text) {
        List<String> values() {
            return List.of(text.split("\\|", -1));
        }
    }

    private static final String SECONDS =
            "1970-01-01T00:00|2024-02-29T12:30|2024-02-29T12:30:05|1969-12-31T23:59:59|2200-01-01T00:00:01";
    private static final String MILLIS = SECONDS + "|2024-02-29T12:30:05.120|1969-12-31T23:59:59.999";
    private static final String MICROS = MILLIS + "|2024-02-29T12:30:05.123456|1969-12-31T23:59:59.000001";
    private static final String NANOS = MICROS + "|2024-02-29T12:30:05.123456789|1969-12-31T23:59:59.999999999";
    private static final String FLOATS = "0.0|-0.0|1.5|-2.25|0.1|1e10|1e-5|NaN|Infinity|-Infinity";
    private static final List<Type> TYPES = List.of(
            new Type("boolean", "BOOLEAN", "true|false"),
            new Type("tinyint", "TINYINT", "0|1|-1|127|-128|42"),
            new Type("smallint", "SMALLINT", "0|1|-1|32767|-32768|300"),
            new Type("int", "INT", "0|1|-1|2147483647|-2147483648|70000|-13"),
            new Type("bigint", "BIGINT", "0|1|-1|9223372036854775807|-9223372036854775808|5000000000|-13"),
            new Type("float", "FLOAT", FLOATS),
            new Type("double", "DOUBLE", FLOATS),
            new Type("decimal9", "DECIMAL(9,2)", "0|1|-1|1.5|100|9999999.99|-0.01"),
            new Type("decimal18", "DECIMAL(18,4)", "0|1|-1|1.5|100|99999999999999.9999|-0.0001"),
            new Type("decimal38", "DECIMAL(38,10)",
                    "0|1|-1|0.0000000128|-0.0000000128|100|-9999999999999999999999999999.9999999999"),
            new Type("char", "CHAR(8)", "a|a |abcdefg|abcdefgh|é|B"),
            new Type("string", "STRING", "|a|abcdefg|abcdefgh|abcdefghi|longer than sixteen characters|é|\uffee|😀"),
            new Type("binary", "BINARY(2)", "ab|\0\0|\u00ff\u0080|\u007f\1|\u0080\0"),
            new Type("bytes", "BYTES", "|\0|a|abcdefg|abcdefgh|\u00ff\u0080|\u0080 and more than eight"),
            new Type("date", "DATE", "1970-01-01|1969-12-31|2024-02-29|0001-01-01|9999-12-31|1582-10-10"),
            new Type("time", "TIME(3)", "00:00|12:30|12:30:05|12:30:05.120|23:59:59.999"),
            new Type("timestamp0", "TIMESTAMP(0)", SECONDS),
            new Type("timestamp3", "TIMESTAMP(3)", MILLIS),
            new Type("timestamp6", "TIMESTAMP(6)", MICROS),
            new Type("timestamp9", "TIMESTAMP(9)", NANOS),
            new Type("zoned3", "TIMESTAMP(3) WITH LOCAL TIME ZONE", MILLIS),
            new Type("zoned6", "TIMESTAMP(6) WITH LOCAL TIME ZONE", MICROS),
            new Type("zoned9", "TIMESTAMP(9) WITH LOCAL TIME ZONE", NANOS));

    void write() throws Exception {
        for (Type type : TYPES) {
            bucketKey("default", type);
            if (!type.sql.startsWith("TIMESTAMP")) {
                bucketKey("hive", type);
            }
            if (List.of("int", "bigint").contains(type.name)) {
                bucketKey("mod", type);
            }
            primaryKey(type);
            // The legacy name of a byte array is its address, which Paimon itself cannot find again.
            if (!List.of("binary", "bytes").contains(type.name)) {
                partition(type, true);
                partition(type, false);
            }
        }
        compositeKey("default");
        compositeKey("hive");
        allTypes();
        nested();
        casts();
    }

    /** Without statistics, only the hash can rule out a file. */
    private void bucketKey(String function, Type type) throws Exception {
        Sample t = new Sample(out, "bucket_" + function + "_" + type.name, "k " + type.sql,
                "bucket=5 bucket-key=k metadata.stats-mode=none bucket-function.type=" + function);
        List<InternalRow> rows = new ArrayList<>(type.values().stream().map(value -> t.row(value)).toList());
        if (!function.equals("mod")) {
            rows.add(t.row((Object) null));
        }
        t.commit(rows).finish();
    }

    private void compositeKey(String function) throws Exception {
        Sample t = new Sample(out, "composite_key_" + function, "a INT, b STRING, c BIGINT, d STRING",
                "bucket=5 bucket-key=d,a,c,b metadata.stats-mode=none bucket-function.type=" + function);
        t.commit(LayoutFixtures.rows(0, 16, i -> t.row(i - 8, "b".repeat(i), (long) i << 31, "d".repeat(16 - i))));
        t.finish();
    }

    /** Three overlapping runs, which merge rightly only in Paimon's order of the type. */
    private void primaryKey(Type type) throws Exception {
        Sample t = new Sample(out, "primary_key_" + type.name, "k " + type.sql + ", run INT",
                "primary-key=k bucket=1 write-only=true");
        List<String> values = type.values();
        for (int run : List.of(1, 2, 3)) {
            t.commit(LayoutFixtures.rows(0, (values.size() + run - 1) / run, i -> t.row(values.get(i * run), run)));
        }
        t.finish();
    }

    private void partition(Type type, boolean legacy) throws Exception {
        Sample t = new Sample(out, "partition_" + (legacy ? "legacy_" : "cast_") + type.name,
                "k " + type.sql + ", id INT", "partition=k partition.legacy-name=" + legacy);
        List<String> values = type.values();
        t.commit(LayoutFixtures.rows(0, values.size() + 1, i -> t.row(i < values.size() ? values.get(i) : null, i)));
        t.finish();
    }

    /** A file for every two rows, so that each type's statistics have something to prune. */
    private void allTypes() throws Exception {
        Sample t = new Sample(out, "all_types",
                TYPES.stream().map(type -> "c_" + type.name + " " + type.sql).collect(Collectors.joining(", ")), "");
        for (int first = 0; first < 12; first += 2) {
            t.commit(LayoutFixtures.rows(first, first + 2, i -> t.row(
                    TYPES.stream().map(type -> i < type.values().size() ? type.values().get(i) : null).toArray())));
        }
        t.finish();
    }

    private void nested() throws Exception {
        for (String options : List.of("", "primary-key=id bucket=1 write-only=true")) {
            Sample t = new Sample(out, options.isEmpty() ? "nested_append" : "nested_pk", Sample.columns("id INT")
                    .column("list", DataTypes.ARRAY(DataTypes.INT()))
                    .column("map", DataTypes.MAP(DataTypes.STRING(), DataTypes.BIGINT()))
                    .column("point", DataTypes.ROW(DataTypes.FIELD(0, "x", DataTypes.INT()),
                            DataTypes.FIELD(1, "y", DataTypes.INT()), DataTypes.FIELD(2, "z", DataTypes.INT()))),
                    options);
            GenericMap map = new GenericMap(Map.of(BinaryString.fromString("a"), 1L));
            t.commit(t.row(1, new GenericArray(new Integer[] {1, null, 3}), map, GenericRow.of(1, 2, 3)),
                    t.row(2, null, null, null),
                    t.row(3, new GenericArray(new Integer[0]), new GenericMap(Map.of()), GenericRow.of(null, 5, 6)));
            t.commit(t.row(2, new GenericArray(new Integer[] {7}), map, GenericRow.of(7, null, 9)));
            t.alter(SchemaChange.dropColumn(new String[] {"point", "y"}))
                    .alter(SchemaChange.renameColumn(new String[] {"point", "z"}, "y"))
                    .alter(SchemaChange.addColumn(new String[] {"point", "z"}, DataTypes.INT(), null, null))
                    .alter(SchemaChange.updateColumnType(new String[] {"point", "x"}, DataTypes.BIGINT(), true));
            t.commit(t.row(4, null, map, GenericRow.of(5_000_000_000L, 11, 12))).expectSnapshot(2).finish();
        }
    }

    /** Each table has one file of the old type, and a column for each type that Paimon can cast its values to. */
    private void casts() throws Exception {
        List<Type> sources = new ArrayList<>(TYPES);
        // Arrow has no room for text that is not UTF-8, or for the nanoseconds of the year 1.
        sources.removeIf(type -> List.of("binary", "bytes", "date").contains(type.name));
        sources.add(new Type("bytes", "BYTES", "|a|abcdefgh|more than eight"));
        sources.add(new Type("date", "DATE", "1970-01-01|1969-12-31|2024-02-29|1700-01-01"));
        sources.add(new Type("integer_text", "STRING", "0|1|-7|+12|127|007"));
        sources.add(new Type("decimal_text", "STRING", "1.5|-2.5|0.005|99.999|-0.0"));
        sources.add(new Type("boolean_text", "STRING", "true|FALSE|t|n|yes|0"));
        sources.add(new Type("date_text", "STRING", "2024-02-29|1969-12-31|2024-1-2"));
        sources.add(new Type("time_text", "STRING", "12:30:05|00:00:00.5|23:59:59.999"));
        sources.add(new Type("timestamp_text", "STRING", "2024-02-29 12:30:05.123456789|1969-12-31 23:59:59.999"));
        for (Type from : sources) {
            List<Type> targets = TYPES.stream().filter(to -> castable(from, to)).toList();
            if (targets.isEmpty()) {
                continue;
            }
            Sample t = new Sample(out, "cast_" + from.name,
                    targets.stream().map(to -> "to_" + to.name + " " + from.sql).collect(Collectors.joining(", ")), "");
            t.commit(from.values().stream().map(value -> t.row(targets.stream().map(to -> value).toArray())).toList());
            t.alter(targets.stream().map(to -> SchemaChange.updateColumnType("to_" + to.name, Sample.type(to.sql)))
                    .toArray(SchemaChange[]::new)).finish();
        }
    }

    @SuppressWarnings("unchecked") // The executor's types are known only at run time.
    private static boolean castable(Type from, Type to) {
        DataType source = Sample.type(from.sql);
        DataType target = Sample.type(to.sql);
        var executor = (CastExecutor<Object, Object>) CastExecutors.resolve(source, target);
        if (source.equals(target) || executor == null || !DataTypeCasts.supportsCast(source, target, true)) {
            return false;
        }
        try {
            from.values().forEach(value -> executor.cast(Values.internal(source, value)));
            return true;
        } catch (RuntimeException unreadable) {
            return false;
        }
    }
}
