//go:build unix

package index_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/winnow/winnow"
)

const mishapFile = "WINNOW_TEST_MISHAP_FILE"

// checkMishap runs the calling test again in a process of its own, where a build hears
// of its progress through strike. It returns what that process printed, and how it ended.
func checkMishap(t *testing.T, strike func() error) (string, *os.ProcessState) {
	if path := os.Getenv(mishapFile); path != "" {
		_, err := open(t, path, always).BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"s"}, OnProgress: func(winnow.IndexProgress) {
			if err := strike(); err != nil {
				t.Error(err)
			}
		}})
		fmt.Println(err)
		t.SkipNow()
	}
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	d := open(t, path, always)
	build(t, d, []string{"n"})
	before := must(os.ReadFile(segmentOf(t, path)))

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), mishapFile+"="+path)
	output, _ := child.CombinedOutput()
	if !bytes.Equal(must(os.ReadFile(segmentOf(t, path))), before) {
		t.Error("the segment has changed")
	}
	if r := lookupIn(0).check(t, d, smallRows); r.warnings != nil || r.PagesRead > 0 {
		t.Errorf("read %d pages with the warnings %q", r.PagesRead, r.warnings)
	}

	// This is what a kill leaves where every file must have a name.
	write(t, filepath.Join(placeOf(path), ".ABCDEFGHIJKL.tmp"), before[:100])
	checkActions(t, build(t, d, nil), "kept n:v")
	if left := must(os.ReadDir(placeOf(path))); len(left) != 1 {
		t.Errorf("after another build, the folder has %v", left)
	}
	return string(output), child.ProcessState
}

func TestAKillLeavesTheOldSegment(t *testing.T) {
	output, state := checkMishap(t, func() error {
		if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
			return err
		}
		select {}
	})
	if state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("the build ended with %v and printed %q", state, output)
	}
}

func TestAWriteThatTheSystemRefusesLeavesTheOldSegment(t *testing.T) {
	output, _ := checkMishap(t, func() error {
		return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: 1000})
	})
	if !strings.Contains(output, ".winnow: "+syscall.EFBIG.Error()) {
		t.Errorf("the build printed %q", output)
	}
}
