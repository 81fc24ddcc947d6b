package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in a release's build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return cmp.Or(release, "(devel)")
}

// registerVersion stands in for cobra's own flag, whose wording only a template
// can change. With text/template in reach the linker keeps every exported method.
func registerVersion(root *cobra.Command) {
	asked := root.Flags().BoolP("version", "v", false, "print the version")
	root.RunE = func(*cobra.Command, []string) error {
		if !*asked {
			return root.Help()
		}
		_, err := fmt.Println("winnow", version())
		return err
	}
}
