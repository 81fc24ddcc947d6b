import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowKind;

/** A table being written through Paimon's API. It is made in a scratch warehouse, and then copied out. */
@SuppressWarnings("try") // Paimon's close methods declare Exception.
final class Sample {
    private static final String SCRATCH = System.getProperty("java.io.tmpdir");
    private static final Path WAREHOUSE = Path.of(SCRATCH, "warehouse");
    private static final Catalog CATALOG = CatalogFactory.createCatalog(CatalogContext.create(
            Options.fromMap(Map.of("warehouse", WAREHOUSE.toString(), "cache-enabled", "false"))));

    private final Path out;
    private final String name;
    private final Identifier id;
    FileStoreTable table;

    /** Columns are as in "id INT, name STRING"; options as in "bucket=2 primary-key=id partition=day". */
    Sample(Path out, String name, String columns, String options) throws Exception {
        this(out, name, columns(columns), options);
    }

    Sample(Path out, String name, Schema.Builder columns, String options) throws Exception {
        this.out = Files.createDirectories(out);
        this.name = name;
        id = Identifier.create("db", name);
        CATALOG.createDatabase("db", true);
        CATALOG.createTable(id, columns.options(options(options)).build(), false);
        table = (FileStoreTable) CATALOG.getTable(id);
    }

    static Schema.Builder columns(String text) {
        Schema.Builder schema = Schema.newBuilder();
        for (String column : text.split(", ")) {
            String[] parts = column.split(" ", 2);
            schema.column(parts[0], type(parts[1]));
        }
        return schema;
    }

    static DataType type(String sql) {
        return DataTypeJsonParser.parseAtomicTypeSQLString(sql);
    }

    private static Map<String, String> options(String text) {
        Map<String, String> options = new HashMap<>();
        for (String option : text.split(" ")) {
            if (!option.isEmpty()) {
                String[] parts = option.split("=", 2);
                options.put(parts[0], parts[1]);
            }
        }
        return options;
    }

    Sample alter(SchemaChange... changes) throws Exception {
        CATALOG.alterTable(id, List.of(changes), false);
        table = (FileStoreTable) CATALOG.getTable(id);
        return this;
    }

    /** Makes a row of the values that {@link Values#internal} takes, perhaps after a RowKind. */
    InternalRow row(Object... values) {
        int first = values[0] instanceof RowKind ? 1 : 0;
        GenericRow row = new GenericRow(first == 1 ? (RowKind) values[0] : RowKind.INSERT, values.length - first);
        for (int i = first; i < values.length; i++) {
            row.setField(i - first, Values.internal(table.rowType().getTypeAt(i - first), values[i]));
        }
        return row;
    }

    Sample commit(InternalRow... rows) throws Exception {
        return commit(table, List.of(rows));
    }

    Sample commit(Iterable<InternalRow> rows) throws Exception {
        return commit(table, rows);
    }

    /** Commits through a view of the table: a branch, or a copy with other options. */
    Sample commit(FileStoreTable view, Iterable<InternalRow> rows) throws Exception {
        return commit(view, view.newBatchWriteBuilder(), rows);
    }

    Sample overwrite(Map<String, String> partition, List<InternalRow> rows) throws Exception {
        return commit(table, table.newBatchWriteBuilder().withOverwrite(partition), rows);
    }

    private Sample commit(FileStoreTable view, BatchWriteBuilder builder, Iterable<InternalRow> rows) throws Exception {
        RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(view.schema());
        HashBucketAssigner assigner = view.bucketMode() != BucketMode.HASH_DYNAMIC ? null
                : new HashBucketAssigner(view.snapshotManager(), "assigner", view.store().newIndexFileHandler(),
                        1, 1, 0, view.coreOptions().dynamicBucketTargetRowNum(), -1);
        return write(builder, write -> {
            for (InternalRow row : rows) {
                if (assigner == null) {
                    write.write(row);
                } else {
                    write.write(row, assigner.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode()));
                }
            }
        });
    }

    /** Compacts the chosen buckets, fully or as Paimon's strategy sees fit. */
    Sample compact(boolean full, Predicate<BucketEntry> chosen) throws Exception {
        return write(table.copy(Map.of("write-only", "false")).newBatchWriteBuilder(), write -> {
            for (BucketEntry bucket : table.newSnapshotReader().bucketEntries()) {
                if (chosen.test(bucket)) {
                    write.compact(bucket.partition(), bucket.bucket(), full);
                }
            }
        });
    }

    private interface Work {
        void on(BatchTableWrite write) throws Exception;
    }

    private Sample write(BatchWriteBuilder builder, Work work) throws Exception {
        try (IOManager io = IOManager.create(SCRATCH);
                BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(io);
            work.on(write);
            commit.commit(write.prepareCommit());
        }
        return this;
    }

    /** Deletes rows from each file of an append table by position, with deletion vectors, as Spark's DELETE does. */
    Sample deletePositions(LongPredicate deleted) throws Exception {
        record Place(BinaryRow partition, int bucket) {}
        Map<Place, BaseAppendDeleteFileMaintainer> maintainers = new HashMap<>();
        IndexFileHandler indexes = table.store().newIndexFileHandler();
        var snapshot = table.snapshotManager().latestSnapshot();
        for (ManifestEntry entry : table.store().newScan().plan().files()) {
            DeletionVector vector = table.coreOptions().deletionVectorBitmap64()
                    ? new Bitmap64DeletionVector() : new BitmapDeletionVector();
            for (long position = 0; position < entry.file().rowCount(); position++) {
                if (deleted.test(position)) {
                    vector.delete(position);
                }
            }
            if (!vector.isEmpty()) {
                maintainers.computeIfAbsent(new Place(entry.partition(), entry.bucket()),
                        at -> table.bucketMode() == BucketMode.BUCKET_UNAWARE
                                ? BaseAppendDeleteFileMaintainer.forUnawareAppend(indexes, snapshot, at.partition())
                                : BaseAppendDeleteFileMaintainer.forBucketedAppend(
                                        indexes, snapshot, at.partition(), at.bucket()))
                        .notifyNewDeletionVector(entry.file().fileName(), vector);
            }
        }
        List<CommitMessage> messages = new ArrayList<>();
        maintainers.forEach((at, maintainer) -> {
            List<IndexFileMeta> added = new ArrayList<>();
            List<IndexFileMeta> removed = new ArrayList<>();
            for (IndexManifestEntry entry : maintainer.persist()) {
                (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile());
            }
            messages.add(new CommitMessageImpl(at.partition(), at.bucket(), null,
                    new DataIncrement(List.of(), List.of(), List.of(), added, removed),
                    CompactIncrement.emptyIncrement()));
        });
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(messages);
        }
        return this;
    }

    /** The table's present rows in one partition, or in all for an empty map. */
    List<InternalRow> rows(Map<String, String> partition) throws Exception {
        ReadBuilder read = table.newReadBuilder().withPartitionFilter(partition);
        InternalRowSerializer copier = new InternalRowSerializer(table.rowType());
        List<InternalRow> rows = new ArrayList<>();
        read.newRead().createReader(read.newScan().plan()).forEachRemaining(row -> rows.add(copier.copy(row)));
        rows.forEach(row -> row.setRowKind(RowKind.INSERT));
        return rows;
    }

    long latestSnapshot() {
        return table.snapshotManager().latestSnapshotId();
    }

    Sample expectSnapshot(long snapshot) throws Exception {
        return expect(".snapshot-" + snapshot, table.copy(Map.of("scan.snapshot-id", "" + snapshot)));
    }

    /** Records Paimon's own batch read of a view, with each row's bucket, in NAME[suffix].expected.jsonl. */
    Sample expect(String suffix, FileStoreTable view) throws Exception {
        ReadBuilder read = view.newReadBuilder();
        List<String> lines = new ArrayList<>();
        for (Split split : read.newScan().plan().splits()) {
            Integer bucket = split instanceof DataSplit data ? data.bucket() : null;
            read.newRead().createReader(split)
                    .forEachRemaining(row -> lines.add(Values.jsonLine(view.rowType(), row, bucket)));
        }
        Collections.sort(lines);
        Files.write(out.resolve(name + suffix + ".expected.jsonl"), lines);
        return this;
    }

    /** Records the latest rows, and copies the table out. */
    void finish() throws Exception {
        expect("", table).copyOut();
    }

    void copyOut() throws Exception {
        Path root = WAREHOUSE.resolve("db.db").resolve(name);
        try (var paths = Files.walk(root)) {
            for (Path path : paths.toList()) {
                Files.copy(path, out.resolve(name).resolve(root.relativize(path)));
            }
        }
        System.out.println(name);
    }
}
