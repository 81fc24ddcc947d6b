package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/winnow/winnow"
)

// warn writes one line to standard error. Messages quote names from files, so
// control characters are escaped.
func warn(format string, args ...any) {
	var line strings.Builder
	for _, r := range fmt.Sprintf(format, args...) {
		if unicode.IsControl(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	progress.aside(func() { fmt.Fprintln(os.Stderr, "winnow:", line.String()) })
}

func onWarning(message string) { warn("warning: %s", message) }

// printBlock writes text with exactly one newline after it.
func printBlock(w io.Writer, text string) error {
	_, err := fmt.Fprintln(w, strings.TrimRight(text, "\n"))
	return err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func printJSON(file *os.File, value any) error {
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false) // filters and types are full of < and >
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// textOptions suit a report to where it goes. Only a terminal gets colour, and not under NO_COLOR.
func textOptions(file *os.File) winnow.TextOptions {
	if !isTerminal(file) {
		return winnow.TextOptions{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	return winnow.TextOptions{Width: max(width, 0), Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && !oldConsole}
}

// checkReportFormat checks the --format of a command that prints a report and not rows.
func checkReportFormat(command, format string) error {
	if format != "text" && format != "json" {
		return usageError("unknown --format %q; %s prints text or json", format, command)
	}
	return nil
}

const statsUsage = "print what was read and skipped to standard error"

// printStats spares a terminal the metrics that are 0. A script can count on every line.
func printStats(metrics winnow.Metrics) error {
	var text strings.Builder
	all := !isTerminal(os.Stderr)
	for line := range strings.Lines(metrics.String()) {
		if all || !strings.HasSuffix(line, " 0\n") || strings.HasPrefix(line, "rows_returned ") || strings.HasPrefix(line, "row_groups_read ") {
			text.WriteString(line)
		}
	}
	return printBlock(os.Stderr, text.String())
}
