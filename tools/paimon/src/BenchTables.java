import java.nio.file.Path;
import java.util.stream.LongStream;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;

/** The tables of bench/paimon.py. */
@SuppressWarnings("try") // Paimon's close methods declare Exception.
final class BenchTables {
    private static final int MANIFESTS = 1_000;
    private static final int BUCKETS = 50;
    private static final int REGIONS = 4;
    private static final long KEYS = 10_000_000;
    private static final int RUNS = 4;
    private static final String[] STATUSES = {"new", "paid", "packed", "shipped", "delivered", "returned"};

    private BenchTables() {}

    static void write(Path out) throws Exception {
        orders(out);
        manifests(out);
    }

    /**
     * Each commit writes one bucket of every partition, as a writer for each bucket would. There are no statistics,
     * so a filter on the key plans exactly its bucket.
     */
    private static void manifests(Path out) throws Exception {
        Sample t = new Sample(out, "manifests", "region INT, id BIGINT, payload STRING",
                "partition=region bucket-key=id write-only=true manifest.merge-min-count=1000000"
                        + " manifest.full-compaction-threshold-size=1gb metadata.stats-mode=none bucket=" + BUCKETS);
        try (TableWriteImpl<?> write = t.table.newWrite("bench").withIgnorePreviousFiles(true);
                TableCommitImpl commit = t.table.newCommit("bench")) {
            long id = 0;
            for (int manifest = 0; manifest < MANIFESTS; manifest++) {
                for (int written = 0; written < 10 * REGIONS; id++) {
                    InternalRow row = t.row(written % REGIONS, id, "v" + id);
                    if (write.getBucket(row) == manifest % BUCKETS) {
                        write.write(row);
                        written++;
                    }
                }
                commit.commit(manifest, write.prepareCommit(true, manifest));
            }
        }
        t.copyOut();
    }

    /** Four runs whose keys interleave at random, and a fifth that updates a tenth of the keys. */
    private static void orders(Path out) throws Exception {
        Sample t = new Sample(out, "orders", "id BIGINT, customer INT, amount DOUBLE, status STRING, note STRING",
                "primary-key=id bucket=4 write-only=true write-buffer-size=1gb");
        for (int i = 0; i <= RUNS; i++) {
            int run = i;
            t.commit(() -> LongStream.range(0, KEYS)
                    .filter(id -> run == RUNS ? mix(id) % 10 == 0 : mix(id) / 10 % RUNS == run)
                    .mapToObj(id -> order(id, mix(id + KEYS * (run + 1)))).iterator());
        }
        t.copyOut();
    }

    private static InternalRow order(long id, long noise) {
        return GenericRow.of(id, (int) (noise % 1_000_000), noise / 7 % 100_000 / 100.0,
                BinaryString.fromString(STATUSES[(int) (noise / 11 % STATUSES.length)]),
                BinaryString.fromString("note-" + Long.toHexString(noise >>> 24)));
    }

    private static long mix(long seed) {
        return new java.util.SplittableRandom(seed).nextLong() >>> 1;
    }
}
