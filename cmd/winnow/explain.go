package main

import (
	"context"
	"encoding/json"
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/winnow/winnow"
)

type explainCommand struct {
	engine       *engineFlags
	query        queryFlags
	options      winnow.ExplainOptions
	format, path string
	stats        bool
}

func newExplain(engine *engineFlags) *cobra.Command {
	explain := &explainCommand{engine: engine}
	command := &cobra.Command{
		Use:     "explain SOURCE...",
		Short:   "Show what a scan reads, what it skips, and why",
		Example: `  winnow explain events.parquet -w "tenant = 'tenant-00042'" --analyze`,
		Args:    needSources,
		RunE:    func(command *cobra.Command, sources []string) error { return explain.run(command.Context(), sources) },
	}
	explain.query.register(command)
	flags := command.Flags()
	flags.BoolVar(&explain.options.Analyze, "analyze", false, "run the scan, discard its rows, and report what happened")
	flags.BoolVar(&explain.options.Count, "count", false, "explain a count, not a scan")
	flags.StringVarP(&explain.format, "format", "f", "text", "`format`: text or json")
	flags.StringVarP(&explain.path, "output", "o", "", "write the explanation to this `file`")
	flags.BoolVar(&explain.stats, "stats", false, statsUsage)
	return command
}

func (c *explainCommand) run(ctx context.Context, sources []string) error {
	if c.format != "text" && c.format != "json" {
		return usageError("unknown --format %q; explain prints text or json", c.format)
	}
	dataset, query, err := c.query.open(ctx, c.engine, sources)
	if err != nil {
		return err
	}
	explanation, err := dataset.Explain(ctx, query, c.options)
	if progress.stop(); err != nil {
		return err
	}
	err = writeTo(ctx, c.path, dataset, func(file *os.File) error {
		if c.format == "text" {
			return printBlock(file, explanation.Text(textOptions(file)))
		}
		return printJSON(file, explanation)
	})
	if err != nil || !c.stats {
		return err
	}
	return printBlock(os.Stderr, explanation.Metrics.String())
}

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
