// Package location tells URLs from local paths.
package location

import (
	"path"
	"path/filepath"
	"strings"
)

// Scheme returns a URL's scheme in lower case, and nothing for a plain path.
func Scheme(p string) string {
	scheme, _, found := strings.Cut(p, "://")
	if !found || len(scheme) < 2 { // one letter is a drive
		return ""
	}
	for i, c := range scheme {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", c)) {
			return ""
		}
	}
	return strings.ToLower(scheme)
}

// IsLocal reports whether p is a plain path.
func IsLocal(p string) bool { return Scheme(p) == "" }

// IsHTTP reports whether p is on a web server.
func IsHTTP(p string) bool { return Scheme(p) == "http" || Scheme(p) == "https" }

// Slashed returns p with slashes between its names, on any system.
func Slashed(p string) string {
	if IsLocal(p) {
		return filepath.ToSlash(p)
	}
	return p
}

// Base returns the last name in p.
func Base(p string) string { return path.Base(Slashed(p)) }

// Server returns a URL's scheme and host, and nothing for a plain path.
func Server(p string) string {
	if IsLocal(p) {
		return ""
	}
	scheme, rest, _ := strings.Cut(p, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}
