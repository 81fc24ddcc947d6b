package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnow/winnow"
)

const paimonTable = "../../testdata/paimon/four_manifests_pk"

func TestOutputNeverReplacesATablesMetadata(t *testing.T) {
	dataset, err := winnow.Open(t.Context(), paimonTable)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(paimonTable, "snapshot", "snapshot-4")
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := refuseSource(t.Context(), path, info, dataset); err == nil || !strings.Contains(err.Error(), "Paimon table") {
		t.Errorf("got %v; want a refusal", err)
	}
}

func TestABucketsFolderIsNotReadRaw(t *testing.T) {
	if _, err := winnow.Open(t.Context(), filepath.Join(paimonTable, "bucket-1")); !errors.Is(err, winnow.ErrUnsupported) {
		t.Errorf("got %v; want ErrUnsupported", err)
	}
}
