package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	goFence  = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")
	declared = regexp.MustCompile(`(?m)^(\w+(?:, \w+)*) :=`)
	bare     = regexp.MustCompile(`(?m)^winnow\.Query\{`)
)

// snippetProgram declares what the manual's Go takes for granted.
const snippetProgram = `package main

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bucket"
	"github.com/winnow/winnow/filter"
)

var (
	ctx     = context.Background()
	dataset *winnow.Dataset
	ids     []int64
	table   arrow.Table
	expr    filter.Expr
	_       = []any{fmt.Sprint, time.Now, bucket.Matching}
)

func run(snippet func() error) {
	if err := snippet(); err != nil {
		panic(err)
	}
}

func main() {
`

// TestDocsInGo compiles the manual's Go, and runs what names a sample.
func TestDocsInGo(t *testing.T) {
	t.Parallel()
	program := snippetProgram
	for _, page := range manual() {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, at := range goFence.FindAllSubmatchIndex(text, -1) {
			code, call := string(text[at[2]:at[3]]), "_ = "
			if samplePath.MatchString(code) {
				call = "run"
			}
			for _, names := range declared.FindAllStringSubmatch(code, -1) {
				code += "_ = []any{" + names[1] + "}\n"
			}
			line := 1 + strings.Count(string(text[:at[2]]), "\n")
			program += fmt.Sprintf("%s(func() error {\n//line %s:%d\n%sreturn nil\n})\n", call, filepath.Base(page), line, bare.ReplaceAllString(code, "_ = $0"))
		}
	}
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(program+"}\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "go", "run", path)
	command.Dir, command.Env = repository, append(os.Environ(), "GOOS=", "GOARCH=") // this test may be under an emulator
	// The README prints the rows of tenant 42, of which DuckDB finds 121.
	if out, err := command.CombinedOutput(); err != nil || strings.Count(string(out), "https://example.com/") < 121 {
		t.Errorf("got %v and\n%s", err, out)
	}
}
