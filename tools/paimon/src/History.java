import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowKind;

/** A seeded random history of writes, compactions, rescales and schema changes. */
final class History {
    /** Columns whose names start with x come and go, so no option names them. */
    private record Kind(String name, boolean retracts, String columns, String options) {}

    private static final String PLAIN = "n INT, text STRING, price DECIMAL(10,2), day DATE";
    private static final String GROUPS = "a INT, b STRING, g1 INT, total BIGINT, g2 INT, g3 DATE, free DOUBLE";
    private static final String RETRACTABLE =
            "sum INT, sum_d DECIMAL(12,2), sum_f DOUBLE, product DOUBLE, last_value INT, last_non_null_value STRING";
    private static final String AGGREGATES = RETRACTABLE + ", min STRING, max DATE, first_value INT,"
            + " first_non_null_value BIGINT, listagg STRING, bool_and BOOLEAN, bool_or BOOLEAN";
    private static final String VECTORS = " deletion-vectors.enabled=true";
    private static final String PARTIAL = "merge-engine=partial-update ";
    private static final List<Kind> KINDS = List.of(
            new Kind("deduplicate", true, PLAIN, ""),
            new Kind("sequence_field", true, PLAIN, "sequence.field=n,day"),
            new Kind("sequence_descending", true, PLAIN, "sequence.field=n sequence.field.sort-order=descending"),
            new Kind("vectors", true, PLAIN, VECTORS),
            new Kind("dynamic", true, PLAIN, "dynamic-bucket.target-row-num=12"),
            new Kind("first_row", true, PLAIN, "merge-engine=first-row ignore-delete=true"),
            new Kind("partial", true, PLAIN, PARTIAL + "ignore-delete=true"),
            new Kind("partial_sequence", false, PLAIN, PARTIAL + "sequence.field=n"),
            new Kind("partial_remove", true, PLAIN, PARTIAL + "partial-update.remove-record-on-delete=true"),
            new Kind("partial_groups", true, GROUPS, PARTIAL + "fields.g1.sequence-group=a,b"
                    + " fields.g2,g3.sequence-group=total fields.total.aggregate-function=sum"),
            new Kind("aggregate", false, AGGREGATES, aggregates(AGGREGATES, false)),
            new Kind("aggregate_retract", true, AGGREGATES, aggregates(AGGREGATES, true)),
            new Kind("aggregate_remove", true, RETRACTABLE,
                    aggregates(RETRACTABLE, true) + " aggregation.remove-record-on-delete=true"),
            new Kind("aggregate_vectors", false, AGGREGATES, aggregates(AGGREGATES, false) + VECTORS),
            new Kind("sequence_vectors", true, PLAIN, "sequence.field=n" + VECTORS),
            new Kind("partial_groups_remove", true, GROUPS, PARTIAL + "fields.g1.sequence-group=a,b"
                    + " fields.g2.sequence-group=total partial-update.remove-record-on-sequence-group=g1"),
            new Kind("lookup_changelog", true, PLAIN, "changelog-producer=lookup"),
            new Kind("append", false, PLAIN, VECTORS));
    private static final List<String> PARTITIONS = List.of("east", "west", "a=b");
    private static final List<String> WORDS = List.of("", "a", "ab", "b", "é", "sixteen characters and more", "zebra");
    private static final Map<String, String> WIDER = Map.of("SMALLINT", "INT", "INT", "BIGINT",
            "BIGINT", "DECIMAL(22,2)", "FLOAT", "DOUBLE", "DECIMAL(6, 2)", "DECIMAL(20,3)", "DATE", "STRING");

    private final Random random;
    private final Kind kind;
    private final Sample t;
    private final boolean partitioned;
    private final int keys;
    /** After a rescale, Paimon takes writes only in the partitions that were rewritten. */
    private List<String> writable = PARTITIONS;

    History(Path out, int seed) throws Exception {
        random = new Random(new java.util.SplittableRandom(seed).nextLong());
        kind = KINDS.get(seed % KINDS.size());
        partitioned = random.nextBoolean();
        // The first round is committed, so it stays small. Paimon starts a new file only every 1,000 rows.
        keys = seed >= KINDS.size() && random.nextInt(6) == 0 ? 6000 : 40;
        String key = random.nextInt(3) == 0 ? "name,id" : "id";
        String options = kind.options + " bucket=" + (kind.name.equals("dynamic") ? -1 : 1 + random.nextInt(3))
                + (partitioned ? " partition=part" : "")
                + (kind.name.equals("append") ? " bucket-key=id"
                        : " primary-key=" + (partitioned ? "part," : "") + key
                                + " data-file.thin-mode=" + (random.nextInt(4) == 0))
                + " manifest.sidecar.enabled=" + random.nextBoolean()
                + " deletion-vectors.bitmap64=" + random.nextBoolean()
                + " manifest.merge-min-count=" + pick(List.of(4, 30))
                + " manifest.delete-file-drop-stats=" + random.nextBoolean()
                + " metadata.stats-mode=" + pick(List.of("truncate(16)", "truncate(1)", "full", "counts"))
                + " num-sorted-run.compaction-trigger=" + pick(List.of(3, 5, 8))
                + (keys > 40 ? " target-file-size=8kb parquet.block.size=8192 parquet.page.size=512" : "");
        t = new Sample(out, "history_%03d_%s".formatted(seed, kind.name),
                "part STRING, name STRING, id INT, " + kind.columns + ", x0 SMALLINT, x1 FLOAT", options);
    }

    /** Each column is named after its function. */
    private static String aggregates(String columns, boolean retracts) {
        StringBuilder options = new StringBuilder("merge-engine=aggregation");
        for (String column : columns.split(", ")) {
            String name = column.split(" ")[0];
            options.append(" fields.%s.aggregate-function=%s".formatted(name, name.replaceAll("_[df]$", "")));
            if (retracts && !RETRACTABLE.contains(column)) {
                options.append(" fields.%s.ignore-retract=true".formatted(name));
            }
        }
        return options.toString();
    }

    void write() throws Exception {
        t.commit(changes(keys));
        for (int step = 0; step < 12; step++) {
            switch (random.nextInt(12)) {
                case 0, 1 -> compact();
                case 2, 3 -> changeSchema();
                case 4 -> rescale();
                default -> commit();
            }
        }
        commit();
        for (long snapshot = 2 + random.nextInt(3); snapshot < t.latestSnapshot(); snapshot += 3) {
            t.expectSnapshot(snapshot);
        }
        t.finish();
    }

    private void commit() throws Exception {
        if (kind.name.equals("append") && random.nextBoolean()) {
            t.deletePositions(position -> random.nextInt(5) == 0);
        }
        // A write-only commit leaves its files in level 0.
        t.commit(t.table.copy(Map.of("write-only", "" + (random.nextInt(3) == 0))), changes(1 + random.nextInt(keys)));
    }

    private void compact() throws Exception {
        t.compact(random.nextBoolean(), bucket -> random.nextInt(4) > 0
                && (!partitioned || writable.contains(bucket.partition().getString(0).toString())));
    }

    private void rescale() throws Exception {
        if (kind.name.equals("dynamic")) {
            return;
        }
        writable = partitioned ? List.of(pick(PARTITIONS)) : PARTITIONS;
        Map<String, String> partition = partitioned ? Map.of("part", writable.get(0)) : Map.of();
        List<InternalRow> rows = new ArrayList<>(t.rows(partition));
        rows.addAll(changes(3));
        t.alter(SchemaChange.setOption("bucket", "" + (1 + random.nextInt(5)))).overwrite(partition, rows);
    }

    private void changeSchema() throws Exception {
        List<DataField> spare = t.table.rowType().getFields().stream().filter(f -> f.name().startsWith("x")).toList();
        String unused = "x0";
        for (int i = 1; t.table.rowType().containsField(unused); i++) {
            unused = "x" + i;
        }
        DataField field = spare.isEmpty() ? null : pick(spare);
        t.alter(switch (field == null ? 0 : random.nextInt(6)) {
            case 0 -> SchemaChange.addColumn(unused, Sample.type(pick(List.of("INT", "DECIMAL(6,2)", "DATE"))));
            case 1 -> SchemaChange.renameColumn(field.name(), unused);
            case 2 -> SchemaChange.dropColumn(field.name());
            case 3 -> SchemaChange.updateColumnPosition(t.table.rowType().getFieldIndex(field.name()) == 0
                    ? SchemaChange.Move.last(field.name()) : SchemaChange.Move.first(field.name()));
            default -> SchemaChange.updateColumnType(field.name(),
                    Sample.type(WIDER.getOrDefault(field.type().asSQLString(), field.type().asSQLString())));
        });
    }

    /** Half of the commits touch a narrow range of keys, so that some files overlap no other. */
    private List<InternalRow> changes(int count) {
        int span = random.nextBoolean() ? keys : keys / 5;
        int first = random.nextInt(keys - span + 1) - 5;
        List<InternalRow> rows = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int id = first + random.nextInt(span);
            InternalRow row = t.row(t.table.rowType().getFields().stream().map(field -> value(field, id)).toArray());
            if (kind.retracts) {
                row.setRowKind(pick(List.of(RowKind.INSERT, RowKind.INSERT, RowKind.INSERT, RowKind.UPDATE_AFTER,
                        RowKind.UPDATE_AFTER, RowKind.UPDATE_BEFORE, RowKind.DELETE)));
            }
            rows.add(row);
        }
        return rows;
    }

    private Object value(DataField field, int id) {
        return switch (field.name()) {
            case "id" -> id;
            case "name" -> WORDS.get(Math.floorMod(id / 3, WORDS.size()));
            case "part" -> pick(writable);
            case "product" -> pick(java.util.Arrays.asList(0.5, 2.0, -1.0, 3.0, null));
            default -> random.nextInt(4) == 0 ? null : switch (field.type().getTypeRoot()) {
                case BOOLEAN -> random.nextBoolean();
                case VARCHAR -> pick(WORDS);
                case DATE -> LocalDate.ofEpochDay(random.nextInt(8) * 3000L - 3000);
                case FLOAT, DOUBLE, DECIMAL -> (random.nextInt(400) - 100) / 10.0;
                default -> random.nextInt(12) - 3;
            };
        };
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
