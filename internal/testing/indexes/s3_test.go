package indexes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/s3test"
	tf "github.com/winnow/winnow/internal/testing/testfile"
	_ "github.com/winnow/winnow/storage/s3"
)

// A table's first lookup lists the index while it asks the log for new commits.
const mostFolderTrips, mostTableTrips, mostWarmTrips = 5, 4, 2

func TestRoundTripsOfALookupOnS3(t *testing.T) {
	for _, c := range []struct {
		name            string
		files, rowsEach int
		layout          tf.Layout
		delta           bool
		// policy is "always" for files so few that auto would not look for an index.
		policy string
	}{
		{name: "small files", files: 100, rowsEach: 1000},
		{name: "large files", files: 4, rowsEach: 50_000, policy: "always", layout: tf.Layout{PageRows: 2000}},
		{name: "large files with offset indexes", files: 4, rowsEach: 50_000, policy: "always", layout: tf.Layout{PageRows: 2000, OffsetIndex: true, ColumnIndex: true}},
		{name: "a Delta table", files: 40, rowsEach: 2000, layout: tf.Layout{PageRows: 500}, delta: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			bucket := s3test.New(t)
			actions := []object{deltaProtocol, deltaMetadata(deltaStruct("id", "long", "key", "long", "trace", "string"))}
			for file := range c.files {
				name, data := fmt.Sprintf("%03d.parquet", file), spans(file*c.rowsEach, c.rowsEach, c.layout)
				bucket.Put("lake/"+name, data)
				actions = append(actions, object{"add": object{"path": name, "size": len(data), "partitionValues": object{}, "modificationTime": 1, "dataChange": true}})
			}
			opts, mostFirstTrips := winnow.Options{IndexPolicy: c.policy, MaxStaleness: time.Hour}, mostFolderTrips
			if c.delta {
				opts.MaxStaleness, mostFirstTrips = 0, mostTableTrips
				bucket.Put("lake/"+deltaLogName(0), deltaCommit(actions...))
			}
			source := bucket.URL + "/lake"
			build(t, source, winnow.Options{}, keys("key", "trace"))
			t.Cleanup(func() {
				if _, err := newEngine().DropIndexes(context.Background(), winnow.Options{}, winnow.IndexOptions{}, source); err != nil {
					t.Error(err)
				}
			})
			first, second := c.rowsEach+c.rowsEach/3, (c.files-2)*c.rowsEach+c.rowsEach/2
			checkRoundTrips(t, bucket.Endpoint, source, opts, mostFirstTrips, keyIs, first, second)
			checkRoundTrips(t, bucket.Endpoint, source, opts, mostFirstTrips, traceIs, first, second)
		})
	}
}

// checkRoundTrips looks up two rows in turn. A gate can only count too many trips, so it is given more patience before the test fails.
func checkRoundTrips(t *testing.T, endpoint, source string, opts winnow.Options, mostFirstTrips int, where func(id int) string, firstID, secondID int) {
	t.Helper()
	var first, warm [][]string
	for patience := 20 * time.Millisecond; patience < time.Second; patience *= 3 {
		g := newGate(t, endpoint, patience)
		d := open(t, source, opts)
		lookUp := func(id int) [][]string {
			r := scan(t, d, where(id))
			if !slices.Equal(r.ids(), []int64{int64(id)}) || r.FilesPlanned != 1 {
				t.Fatalf("%s: got the ids %v from %d files, want %d from one", where(id), r.ids(), r.FilesPlanned, id)
			}
			return besidesListing(g.take())
		}
		first, warm = lookUp(firstID), lookUp(secondID)
		if len(first) <= mostFirstTrips && len(warm) <= mostWarmTrips {
			t.Logf("a first lookup took %d round trips, and a warm one %d", len(first), len(warm))
			return
		}
	}
	t.Errorf("%s: a first lookup took %d round trips and a warm one %d, want at most %d and %d\nfirst:%s\nwarm:%s",
		where(firstID), len(first), len(warm), mostFirstTrips, mostWarmTrips, describeWaves(first), describeWaves(warm))
}

// besidesListing leaves out the waves that list the source or read a table's metadata, whatever else they do meanwhile.
func besidesListing(waves [][]string) [][]string {
	isListing := func(request string) bool { return !isIndexPath(request) && !strings.Contains(request, ".parquet") }
	return slices.DeleteFunc(waves, func(wave []string) bool { return slices.ContainsFunc(wave, isListing) })
}

func describeWaves(waves [][]string) string {
	var text strings.Builder
	for i, wave := range waves {
		for _, request := range wave {
			fmt.Fprintf(&text, "\n%3d %s", i+1, request)
		}
	}
	return text.String()
}
