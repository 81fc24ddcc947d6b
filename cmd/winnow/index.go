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
	"github.com/winnow/winnow/internal/base/draw"
	"github.com/winnow/winnow/internal/base/lists"
)

func newIndex(engine *engineFlags) *cobra.Command {
	command := &cobra.Command{
		Use:   "index build|list|drop SOURCE...",
		Short: "Build, list or drop indexes, which scans then find unasked",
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
	list := func(e *winnow.Engine, ctx context.Context, opts winnow.Options, _ winnow.IndexOptions, sources ...string) ([]winnow.FileIndex, error) {
		d, err := e.Open(ctx, opts, sources...)
		if err != nil {
			return nil, err
		}
		return d.Indexes(ctx)
	}
	command.AddCommand(
		newIndexCommand(engine, "build", "Index columns, or with none named bring the indexes up to date", (*winnow.Engine).BuildIndexes),
		newIndexCommand(engine, "list", "Show each file's indexes, and whether they are valid", list),
		newIndexCommand(engine, "drop", "Delete the indexes on some columns, or with none named all", (*winnow.Engine).DropIndexes),
	)
	return command
}

var indexExamples = map[string]string{
	"build": "  winnow index build events.parquet --columns user_id --text-columns url\n" +
		"  winnow index build s3://bucket/logs --columns user_id --index-dir indexes/",
	"list": "  winnow index list logs/\n  winnow index list logs/ -f json",
	"drop": "  winnow index drop events.parquet --columns user_id\n  winnow index drop logs/",
}

type indexAction func(*winnow.Engine, context.Context, winnow.Options, winnow.IndexOptions, ...string) ([]winnow.FileIndex, error)

func newIndexCommand(engine *engineFlags, name, short string, act indexAction) *cobra.Command {
	var columns, textColumns []string
	var format string
	command := &cobra.Command{Use: name + " SOURCE...", Short: short, Example: indexExamples[name], Args: needSources}
	command.RunE = func(_ *cobra.Command, sources []string) (err error) {
		if err := checkReportFormat("index", format); err != nil {
			return err
		}
		others := 0
		opts := winnow.IndexOptions{OnWarning: onWarning, OnDelete: func(string) { others++ }}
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
		options, err := engine.datasetOptions()
		if err != nil {
			return err
		}
		files, err := act(engine.newEngine(), command.Context(), options, opts, sources...)
		progress.stop()
		switch {
		case err != nil:
			return explainMissing(err, sources)
		case format == "json":
			return printJSON(os.Stdout, files)
		case name == "list":
			return printIndexes(files)
		}
		summary := summarizeIndexes(name, files, time.Since(began))
		if others > 0 {
			summary += "; deleted " + draw.Plural(others, "leftover segment")
		}
		warn("%s", summary)
		return nil
	}
	flags := command.Flags()
	if name != "list" {
		flags.StringArrayVar(&columns, "columns", nil, "`columns` or expressions whose values are indexed, such as a,b.c,lower(d)")
		flags.StringArrayVar(&textColumns, "text-columns", nil, "text `columns` whose trigrams are indexed, for LIKE '%…%'")
	}
	flags.StringVarP(&format, "format", "f", "text", "`format`: text, or json for the state of each file")
	return command
}

func printIndexes(files []winnow.FileIndex) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(out, "file\tstate\tbytes\tcolumns")
	for _, f := range files {
		columns := lists.Map(f.Columns, func(c winnow.ColumnIndex) string { return fmt.Sprintf("%s (%d %s)", c.Column, c.Distinct, c.Kind) })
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
	return fmt.Sprintf("indexed %d of %d files in %s, and %d were up to date; the index takes %s",
		done["built"], len(files), draw.Duration(took), done["kept"], draw.Bytes(size))
}
