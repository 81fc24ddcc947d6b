package indexes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/winnow/winnow"
)

// doomedVariable makes the test program run the doomedBuild that it holds as JSON, and no test.
const doomedVariable = "WINNOW_TEST_DOOMED_BUILD"

// doomedBuild is a build that is stopped on its way.
type doomedBuild struct {
	Source               string
	Options              winnow.Options
	Columns, TextColumns []string
	// The end comes Delay after the build has got as far as Fraction, or has deleted something.
	Fraction float64
	Delay    time.Duration
}

func (b doomedBuild) run(ctx context.Context, engine *winnow.Engine, end func()) error {
	doom := sync.OnceFunc(func() {
		if b.Delay == 0 {
			end()
		}
		time.AfterFunc(b.Delay, end)
	})
	_, err := engine.BuildIndexes(ctx, b.Options, winnow.IndexOptions{
		Columns: b.Columns, TextColumns: b.TextColumns,
		OnDelete: func(string) { doom() },
		OnProgress: func(p winnow.IndexProgress) {
			if p.Fraction >= b.Fraction {
				doom()
			}
		},
	}, b.Source)
	return err
}

func buildUntilKilled(order string) {
	var b doomedBuild
	check(json.Unmarshal([]byte(order), &b))
	self := must(os.FindProcess(os.Getpid()))
	check(b.run(context.Background(), newEngine(), func() { check(self.Kill()) }))
}

// inChild runs the build in a process of its own, and reports whether the kill came before the build's end.
func (b doomedBuild) inChild(ctx context.Context) (killed bool, err error) {
	child := exec.CommandContext(ctx, must(os.Executable()))
	child.Env = append(os.Environ(), doomedVariable+"="+string(must(json.Marshal(b))))
	output, err := child.CombinedOutput()
	if len(output) > 0 || child.ProcessState == nil {
		return false, fmt.Errorf("the child ended with %v: %s", err, output)
	}
	return err != nil, nil
}
