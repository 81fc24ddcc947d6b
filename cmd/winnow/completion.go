package main

import (
	_ "embed"
	"errors"
	"os"

	"github.com/spf13/cobra"
)

//go:embed quoted.bash
var quotedBash string

func newCompletion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that has Tab complete flags and column names",
		Long:  "Print a script that has Tab complete commands, flags and column names. Columns\nare those of the sources that come before the flag.",
		Example: `  source <(winnow completion bash)    # in ~/.bashrc; needs bash-completion
  source <(winnow completion zsh)     # in ~/.zshrc, after compinit
  winnow completion fish > ~/.config/fish/completions/winnow.fish
  winnow completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 || cobra.OnlyValidArgs(command, args) != nil {
				return errors.New("name one shell: bash, zsh, fish or powershell")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "zsh":
				return root.GenZshCompletion(os.Stdout)
			case "fish":
				return root.GenFishCompletion(os.Stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(os.Stdout)
			default:
				if err := root.GenBashCompletionV2(os.Stdout, true); err != nil {
					return err
				}
				return printBlock(os.Stdout, quotedBash)
			}
		},
	}
}
