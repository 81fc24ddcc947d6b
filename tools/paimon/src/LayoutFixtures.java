import static org.apache.paimon.types.RowKind.DELETE;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.types.DataTypes;

/** Tables that differ in how rows are found: manifests, sidecars, buckets, tags and branches. */
@SuppressWarnings("try") // Paimon's close methods declare Exception.
record LayoutFixtures(Path out) {
    private static final String ID_PAYLOAD = "id INT, payload STRING";

    void write() throws Exception {
        for (boolean sidecar : List.of(false, true)) {
            String suffix = sidecar ? "_sidecar" : "";
            String options = " bucket=4 write-only=true manifest.sidecar.enabled=" + sidecar;
            fourManifests("four_manifests_append" + suffix, "bucket-key=id" + options);
            fourManifests("four_manifests_pk" + suffix, "primary-key=id" + options);
        }
        sidecarBlocks();
        sidecarUnbucketed();
        rescaled();
        dynamicBuckets();
        postponed("postponed_buckets", "");
        postponed("postponed_merge_on_read", " postpone.merge-on-read=true");
        tagsAndBranches();
        paths();
        new Sample(out, "no_snapshot", ID_PAYLOAD, "").finish();
    }

    static List<InternalRow> rows(int from, int to, IntFunction<InternalRow> row) {
        return IntStream.range(from, to).mapToObj(row).toList();
    }

    private void fourManifests(String name, String options) throws Exception {
        Sample t = new Sample(out, name, ID_PAYLOAD, options);
        try (BatchTableWrite router = t.table.newBatchWriteBuilder().newWrite()) {
            for (int bucket : List.of(0, 1, 2, 3)) {
                t.commit(rows(0, 100, id -> t.row(id, "v" + id)).stream()
                        .filter(row -> router.getBucket(row) == bucket).limit(2).toList());
            }
        }
        t.finish();
    }

    /** Long statistics make a manifest of several Avro blocks out of few files. */
    private void sidecarBlocks() throws Exception {
        Sample t = new Sample(out, "sidecar_blocks", "part INT, id INT, payload STRING",
                "partition=part primary-key=part,id bucket=8 write-only=true manifest.sidecar.enabled=true"
                        + " metadata.stats-mode=full manifest-sort.enabled=true");
        t.commit(rows(0, 96, id -> t.row(id % 4, id, id + "-".repeat(3000))));
        t.commit(rows(0, 24, id -> id % 3 == 0 ? t.row(DELETE, id % 4, id, null) : t.row(id % 4, id, "new" + id)));
        t.compact(true, bucket -> bucket.bucket() % 2 == 0).expectSnapshot(1).expectSnapshot(3);
        try (BatchTableCommit commit = t.table.newBatchWriteBuilder().newCommit()) {
            commit.compactManifests();
        }
        t.commit(t.row(1, 1, "last"), t.row(9, 200, "last")).finish();
    }

    private void sidecarUnbucketed() throws Exception {
        Sample t = new Sample(out, "sidecar_row_tracking", "part STRING, id INT",
                "partition=part manifest.sidecar.enabled=true row-tracking.enabled=true");
        t.commit(t.row("a", 1), t.row(null, 2), t.row("b", 3)).commit(t.row("c", 4), t.row("a", 5)).finish();
    }

    /** Partitions 0, 1 and 2 end with 7, 2 and 3 buckets. The first manifests have one count, the merged one two. */
    private void rescaled() throws Exception {
        for (String key : List.of("bucket-key=id", "primary-key=part,id")) {
            Sample t = new Sample(out, key.startsWith("bucket") ? "rescaled_append" : "rescaled_pk",
                    "part INT, id INT", key + " partition=part bucket=7 manifest.sidecar.enabled=true");
            t.commit(rows(0, 40, id -> t.row(id % 2, id / 2)));
            t.alter(SchemaChange.setOption("bucket", "2"));
            t.overwrite(Map.of("part", "1"), t.rows(Map.of("part", "1"))).expectSnapshot(2);
            try (BatchTableCommit commit = t.table.newBatchWriteBuilder().newCommit()) {
                commit.compactManifests();
            }
            t.alter(SchemaChange.setOption("bucket", "3")).commit(rows(0, 20, id -> t.row(2, id))).finish();
        }
    }

    private void dynamicBuckets() throws Exception {
        Sample t = new Sample(out, "dynamic_buckets", ID_PAYLOAD,
                "primary-key=id bucket=-1 dynamic-bucket.target-row-num=10 manifest.sidecar.enabled=true");
        t.commit(rows(0, 25, id -> t.row(id, "first")));
        t.commit(rows(15, 38, id -> id % 4 == 0 ? t.row(DELETE, id, null) : t.row(id, "second"))).finish();
    }

    /** Real buckets, 3 in one partition and 2 in the other, under newer rows that still wait in bucket -2. */
    private void postponed(String name, String options) throws Exception {
        Sample t = new Sample(out, name, "part INT, id INT, payload STRING",
                "partition=part primary-key=part,id bucket=-2 manifest.sidecar.enabled=true" + options);
        for (int part : List.of(0, 1)) {
            Map<String, String> fixed = new HashMap<>(t.table.schema().options());
            fixed.put("bucket", "" + (3 - part));
            t.commit(t.table.copy(t.table.schema().copy(fixed)), rows(0, 12, id -> t.row(part, id, "placed")));
        }
        t.commit(rows(8, 16, id -> t.row(id % 3, id, "waiting"))).finish();
    }

    private void tagsAndBranches() throws Exception {
        Sample t = new Sample(out, "tags_and_branches", ID_PAYLOAD, "primary-key=id bucket=2");
        t.commit(rows(0, 6, id -> t.row(id, "first")));
        t.table.createTag("first", 1);
        t.table.createBranch("side", "first");
        t.table.createBranch("empty");
        FileStoreTable side = t.table.switchToBranch("side");
        t.commit(side, List.of(t.row(1, "side"), t.row(DELETE, 2, null), t.row(10, "side")));
        t.alter(SchemaChange.addColumn("extra", DataTypes.BIGINT()));
        t.commit(t.row(1, "second", 7), t.row(DELETE, 3, null, null));
        t.table.createTag("v2.0-kept", 2, java.time.Duration.ofDays(365_000));
        t.compact(true, bucket -> true).commit(t.row(4, "third", 8));
        // The tags now outlive their snapshots.
        t.table.copy(Map.of("snapshot.num-retained.min", "2", "snapshot.num-retained.max", "2"))
                .newCommit("expiry").expireSnapshots();
        t.alter(SchemaChange.renameColumn("payload", "text"));
        for (String tag : List.of("first", "v2.0-kept")) {
            t.expect(".tag-" + tag, t.table.copy(Map.of("scan.tag-name", tag)));
        }
        t.expect(".branch-side", side).expect(".branch-empty", t.table.switchToBranch("empty"));
        t.expectSnapshot(3).finish();
    }

    private void paths() throws Exception {
        Sample t = new Sample(out, "partition_escaped", "id INT, a:b STRING", "partition=a:b");
        List<InternalRow> rows = new ArrayList<>(List.of(t.row(0, null)));
        for (String value : List.of("", " ", "plain", "a/b", "a=b", "50%", "%2F", "a b", "\"#'*:?\\{}[]^", "tab\t\n",
                "\u007f", "+&,;<>|~@$!()", "né日本😀", "..", "__DEFAULT_PARTITION__")) {
            rows.add(t.row(rows.size(), value));
        }
        t.commit(rows).finish();

        Sample moved = new Sample(out, "custom_paths", "part STRING, id INT, payload STRING",
                "partition=part primary-key=part,id bucket=1 data-file.path-directory=data data-file.prefix=rows-"
                        + " partition.default-name=none file.suffix.include.compression=true"
                        + " deletion-vectors.enabled=true index-file-in-data-file-dir=true");
        moved.commit(rows(0, 8, id -> moved.row(id < 4 ? "" : "x", id, "first")));
        moved.commit(moved.row("", 1, "second"), moved.row(DELETE, "x", 5, null)).finish();
    }
}
