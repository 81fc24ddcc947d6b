package location

import (
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Expand returns the plain path that a file:// URL, a leading ~ or a .. after a link stands for, and any other p as it is.
// So it leaves a URL that names another machine, and, as a shell does, a ~name that is no user's.
func Expand(p string) string { return climbLinks(plainPath(p)) }

// climbLinks makes a path safe to clean. The system takes link/.. to be the target's parent, and cleaning the link's.
func climbLinks(p string) string {
	last := strings.LastIndex(p+"/", "/../")
	if last < 0 || !IsLocal(p) {
		return p
	}
	climb, below := p[:last+len("/..")], p[last+len("/.."):]
	reached, err := filepath.EvalSymlinks(climb)
	if cleaned, _ := filepath.EvalSymlinks(filepath.Clean(climb)); err != nil || cleaned == reached {
		return p
	}
	return filepath.Join(reached, below)
}

func plainPath(p string) string {
	if rest, tilde := strings.CutPrefix(p, "~"); tilde {
		name, _, _ := strings.Cut(filepath.ToSlash(rest), "/")
		if home, below := homeOf(name), rest[len(name):]; home != "" && below != "" {
			return strings.TrimRight(home, "/") + below
		} else if home != "" {
			return home
		}
		return p
	}
	scheme, rest, _ := strings.Cut(p, ":")
	if !strings.EqualFold(scheme, "file") || !strings.HasPrefix(rest, "/") {
		return p
	}
	if authority, found := strings.CutPrefix(rest, "//"); found { // Hadoop writes none
		host, _, _ := strings.Cut(authority, "/")
		if rest = authority[len(host):]; rest == "" || host != "" && !strings.EqualFold(host, "localhost") {
			return p
		}
	}
	if rest = unescape(rest); filepath.VolumeName(rest[1:]) != "" {
		return rest[1:]
	}
	return rest
}

func homeOf(name string) string {
	if home, err := os.UserHomeDir(); name == "" && err == nil {
		return home
	}
	account, err := user.Current()
	if name != "" {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return ""
	}
	return account.HomeDir
}

// unescape undoes percent-escapes. A stray % stands for itself.
func unescape(text string) string {
	parts := strings.Split(text, "%")
	for i := 1; i < len(parts); i++ {
		parts[i] = "%" + parts[i]
		if plain, err := url.PathUnescape(parts[i]); err == nil {
			parts[i] = plain
		}
	}
	return strings.Join(parts, "")
}
