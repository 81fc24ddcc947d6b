package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/draw"
)

func newIndex(engine *engineFlags) *cobra.Command {
	command := &cobra.Command{
		Use:   "index build|list|drop SOURCE...",
		Short: "Build, list or drop sidecar indexes, which scans then find unasked",
		Example: `  winnow index build events.parquet --columns user_id --text-columns url
  winnow index build logs/      # bring the indexes up to date with the files
  winnow index list logs/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q; choose build, list or drop", args[0])
			}
			return errors.New("say what to do: build, list or drop")
		},
		Run: func(*cobra.Command, []string) {}, // so that Args is asked
	}
	list := func(d *winnow.Dataset, ctx context.Context, _ winnow.IndexOptions) ([]winnow.FileIndex, error) {
		return d.Indexes(ctx)
	}
	command.AddCommand(
		newIndexCommand(engine, "build", "Index columns, or with none named bring the indexes up to date", (*winnow.Dataset).BuildIndexes),
		newIndexCommand(engine, "list", "Show each file's indexes, and whether they are valid", list),
		newIndexCommand(engine, "drop", "Delete the indexes on some columns, or with none named all", (*winnow.Dataset).DropIndexes),
	)
	return command
}

var indexExamples = map[string]string{
	"build": "  winnow index build events.parquet --columns user_id --text-columns url\n" +
		"  winnow index build s3://bucket/logs --columns user_id --index-dir indexes/",
	"list": "  winnow index list logs/\n  winnow index list logs/ -f json",
	"drop": "  winnow index drop events.parquet --columns user_id\n  winnow index drop logs/",
}

type indexAction func(*winnow.Dataset, context.Context, winnow.IndexOptions) ([]winnow.FileIndex, error)

func newIndexCommand(engine *engineFlags, name, short string, act indexAction) *cobra.Command {
	var columns, textColumns []string
	var format string
	command := &cobra.Command{Use: name + " SOURCE...", Short: short, Example: indexExamples[name], Args: needSources}
	command.RunE = func(_ *cobra.Command, sources []string) (err error) {
		if err := checkReportFormat("index", format); err != nil {
			return err
		}
		opts := winnow.IndexOptions{OnWarning: onWarning}
		if opts.Columns, err = columnList("--columns", columns); err != nil {
			return err
		}
		if opts.TextColumns, err = columnList("--text-columns", textColumns); err != nil {
			return err
		}
		if name == "build" && !engine.noProgress && progress.start() != nil {
			opts.OnProgress = progress.updateBuild
		}
		began := time.Now()
		dataset, err := engine.open(command.Context(), sources)
		if err != nil {
			return err
		}
		files, err := act(dataset, command.Context(), opts)
		switch progress.stop(); {
		case err != nil:
			return err
		case format == "json":
			return printJSON(os.Stdout, files)
		case name == "list":
			return printIndexes(files)
		}
		warn("%s", summarizeIndexes(name, files, time.Since(began)))
		return nil
	}
	flags := command.Flags()
	if name != "list" {
		flags.StringArrayVar(&columns, "columns", nil, "`columns` whose values are indexed, such as a,b.c")
		flags.StringArrayVar(&textColumns, "text-columns", nil, "text `columns` whose trigrams are indexed, for LIKE '%…%'")
	}
	flags.StringVarP(&format, "format", "f", "text", "`format`: text, or json for the state of each file")
	return command
}

func printIndexes(files []winnow.FileIndex) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(out, "file\tstate\tbytes\tcolumns")
	for _, f := range files {
		var columns []string
		for _, c := range f.Columns {
			columns = append(columns, fmt.Sprintf("%s (%d %s)", c.Column, c.Distinct, c.Kind))
		}
		_, _ = fmt.Fprintf(out, "%s\t%s\t%d\t%s\n", printable(f.File), f.State, f.Bytes, printable(cmp.Or(strings.Join(columns, ", "), "-")))
	}
	return out.Flush()
}

// printable escapes what could steer a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func summarizeIndexes(command string, files []winnow.FileIndex, took time.Duration) string {
	done, size := map[string]int{}, int64(0)
	for _, f := range files {
		done[f.Action]++
		size += f.Bytes
	}
	if command == "drop" {
		return fmt.Sprintf("dropped indexes of %d of %d files", done["dropped"], len(files))
	}
	return fmt.Sprintf("indexed %d of %d files in %s, and %d were up to date; the sidecars take %s",
		done["built"], len(files), draw.Duration(took), done["kept"], draw.Bytes(size))
}
