package main

import (
	"os"

	"github.com/spf13/cobra"
)

func newInspect(engine *engineFlags) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "inspect SOURCE...",
		Short: "Show the schema, the layout, and what can prune each column",
		Example: `  winnow inspect events.parquet
  winnow inspect logs/ --format json`,
		SuggestFor: []string{"describe", "info", "meta", "schema"},
		Args:       needSources,
		RunE: func(command *cobra.Command, sources []string) error {
			if err := checkReportFormat("inspect", format); err != nil {
				return err
			}
			dataset, err := engine.open(command.Context(), sources)
			if err != nil {
				return err
			}
			inspection, err := dataset.Inspect(command.Context())
			if err != nil {
				return err
			} else if format == "json" {
				return printJSON(os.Stdout, inspection)
			}
			return printBlock(os.Stdout, inspection.Text(textOptions(os.Stdout)))
		},
	}
	command.Flags().StringVarP(&format, "format", "f", "text", "`format`: text or json")
	return command
}
