package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/io/catalog"
	"github.com/winnow/winnow/storage"
)

// Builder writes the command that indexes a dataset.
type Builder struct {
	// Sources is empty for a dataset that no command can name.
	Sources  []string
	IndexDir string
	Storage  storage.Options
	// Catalog has the options of the catalog, if any, that the source is a name in.
	Catalog map[string]string
	// Flags are any others that it takes to open the dataset.
	Flags []string
}

// Wanted is the indexes to build, with columns as a filter writes them.
type Wanted struct {
	Columns, TextColumns []string
	// Elsewhere: segments cannot be written beside the data.
	Elsewhere bool
}

const spareIndexDir = "winnow-indexes"

// shownOptions are the storage options that are known to hold no secret.
var shownOptions = []string{"anonymous", "endpoint", "endpoint_url", "region", "profile", "path_style", "virtual_hosted_style_request", "allow_http", "account_name", "user_project"}

// Command returns a line for a POSIX shell, or "". It holds no secret, and
// caveat, which begins with a semicolon, says what the user must then add.
func (b *Builder) Command(w Wanted) (command, caveat string) {
	if len(b.Sources) == 0 {
		return "", ""
	}
	words, withheld := []string{"winnow", "index", "build"}, false
	shown := func(text string) string {
		withheld = withheld || storage.Redact(text) != text
		return storage.Redact(text)
	}
	for _, source := range b.Sources {
		if strings.HasPrefix(source, "-") {
			source = "./" + source
		}
		words = append(words, shown(source))
	}
	if w.Columns != nil {
		words = append(words, "--columns", strings.Join(w.Columns, ","))
	}
	if w.TextColumns != nil {
		words = append(words, "--text-columns", strings.Join(w.TextColumns, ","))
	}
	if b.IndexDir != "" {
		words = append(words, "--index-dir", shown(b.IndexDir))
	} else if w.Elsewhere {
		words = append(words, "--index-dir", spareIndexDir)
		caveat = "; it cannot lie beside the data, so give scans the same " + option.IndexDir.String()
	}
	for _, key := range slices.Sorted(maps.Keys(b.Storage)) {
		if slices.Contains(shownOptions, key) {
			words = append(words, "--storage-option", key+"="+shown(b.Storage[key]))
		} else {
			withheld = true
		}
	}
	words = append(words, lists.Map(b.Flags, shown)...) // a base path is a URL too
	for _, key := range slices.Sorted(maps.Keys(b.Catalog)) {
		if catalog.Shown(key) {
			words = append(words, "--catalog-option", key+"="+shown(b.Catalog[key]))
		} else {
			withheld = true
		}
	}
	if withheld {
		caveat += "; add back the credentials and storage options that are left out here"
	}
	return strings.Join(lists.Map(words, quote), " "), caveat
}

// quote makes one word of text, in a form that is safe to print.
func quote(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,/:@%", r)
	}
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		var escaped strings.Builder
		for _, b := range []byte(text) {
			if b < utf8.RuneSelf && !special(rune(b)) {
				escaped.WriteByte(b)
			} else {
				fmt.Fprintf(&escaped, `\%03o`, b)
			}
		}
		return "$'" + escaped.String() + "'"
	case text == "" || text[0] == '=' || strings.ContainsFunc(text, special):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}
