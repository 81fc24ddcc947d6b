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

const repository = "../.."

func manual() []string {
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	return append(pages, repository+"/README.md")
}

// TestDocs replays the manual. CONTRIBUTING.md has the rules.
func TestDocs(t *testing.T) {
	for _, page := range manual() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			folder := t.TempDir()
			for _, b := range blocksOf(string(text)) {
				if err := b.replay(t, folder); err != nil {
					t.Errorf("%s:%d: %v", strings.TrimPrefix(page, repository+"/"), b.line, err)
				}
			}
		})
	}
}

// block is some commands of a page, and what the page says that they print.
type block struct {
	line     int
	commands []string
	output   string
}

var (
	fence      = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```\n(?:\n*```(?:text)?\n(.*?)^```$)?")
	samplePath = regexp.MustCompile(`\b(examples|testdata)/[\w./-]*`)
	otherTool  = regexp.MustCompile(`^(\w+=\S+ )*(go|pip|python3?|mvn|goreleaser|git|spark-\w+|pyspark) `)
)

func blocksOf(page string) (blocks []block) {
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		b := block{line: 1 + strings.Count(page[:at[0]], "\n")}
		if at[6] >= 0 {
			b.output = page[at[6]:at[7]]
		}
		body := strings.NewReplacer("\\\n", " ", "go run ./cmd/winnow ", "winnow ").Replace(page[at[4]:at[5]])
		for line := range strings.Lines(body) {
			command, prompted := strings.CutPrefix(line, "$ ")
			if page[at[2]:at[3]] == "console" && !prompted {
				b.output += line
			} else if !otherTool.MatchString(command) {
				b.commands = append(b.commands, strings.TrimSpace(command))
			}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func (b block) replay(t *testing.T, folder string) error {
	script := strings.Join(b.commands, "\n")
	if !samplePath.MatchString(script) || !strings.Contains(script, "winnow ") {
		for _, command := range b.commands {
			if err := checkFlags(command); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
		}
		return nil
	}
	for _, sample := range samplePath.FindAllStringSubmatch(script, -1) {
		if _, err := os.Stat(filepath.Join(folder, sample[1])); err != nil {
			if err := os.CopyFS(filepath.Join(folder, sample[1]), os.DirFS(filepath.Join(repository, sample[1]))); err != nil {
				return err
			}
		}
	}
	shell := exec.Command("sh", "-ec", script)
	shell.Dir = folder
	got, err := onTerminal(t, shell)
	showsError := strings.Contains(b.output, "winnow: ")
	if err != nil && !showsError || b.output != "" && !shows(b.output, got) {
		return fmt.Errorf("%s\nprinted (error: %v)\n%s\nand the page shows\n%s", script, err, got, b.output)
	}
	return nil
}

var shellWord = regexp.MustCompile(`(?:"(?:\\.|[^"])*"|'[^']*'|[^\s"'])+`)

// checkFlags fails if line runs winnow with a command or flag that it lacks. It runs nothing.
func checkFlags(line string) error {
	words := shellWord.FindAllString(line, -1)
	if len(words) == 0 || words[0] != "winnow" {
		return nil
	}
	var args []string
	for _, word := range words[1:] {
		if strings.ContainsAny(word[:1], "|<>#&;") {
			break
		}
		args = append(args, strings.Trim(word, `"'`))
	}
	command, args, err := newRoot().Find(args)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	if err := command.ParseFlags(args); err != nil || command.Flags().Changed("help") {
		return err
	}
	return command.ValidateArgs(command.Flags().Args())
}

var (
	elapsed = regexp.MustCompile(`\b\d[\d.,]* ?(ns|µs|ms|s)\b|(elapsed_ns\W+)\d+`)
	padding = regexp.MustCompile(` +`)
)

// shows reports whether got is what a page shows, where … stands for any text, or alone for any lines.
func shows(page, got string) bool {
	steady := func(text string) (lines []string) {
		for line := range strings.Lines(elapsed.ReplaceAllString(strings.TrimSpace(text), "${2}TIME")) {
			lines = append(lines, padding.ReplaceAllString(strings.TrimSpace(line), " ")+"\n")
		}
		return lines
	}
	pattern := "^"
	for _, line := range steady(page) {
		if line == "…\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(strings.Join(steady(got), ""))
}

func TestDocsThatDriftFail(t *testing.T) {
	const count = "winnow count examples/events.parquet -w 'latency_ms < 0'\n"
	for page, wantsError := range map[string]bool{
		"```sh\n" + count + "```\n\n```\n0\n```\n":                             false,
		"```sh\n" + count + "```\n\n```\n1\n```\n":                             true,
		"```console\n$ " + count + "…\n0\n…\n```\n":                            false,
		"```console\n$ " + count + "0\n0\n```\n":                               true,
		"```sh\ngo run ./cmd/winnow count examples/absent.parquet\n```\n":      true,
		"```sh\nwinnow scan logs/ -w \"a > 1\" -n 1 | head -1 --absent\n```\n": false,
		"```sh\nwinnow scan logs/ --absent\n```\n":                             true,
		"```sh\nwinnow index absent logs/\n```\n":                              true,
	} {
		if err := blocksOf(page)[0].replay(t, t.TempDir()); (err != nil) != wantsError {
			t.Errorf("got %v from\n%s", err, page)
		}
	}
}
