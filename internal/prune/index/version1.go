package index

import (
	"encoding/binary"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/storage"
)

// In version 1 each file had a sidecar, named after it. That reads as a segment of one file, which a build replaces.

// SidecarExtension ends the name of a version 1 sidecar.
const SidecarExtension = ".wnx"

func decodeSidecarManifest(payload []byte, end int64) (*Manifest, error) {
	d := decoder{rest: payload}
	lone := &Member{Version: Version{Size: d.number(anyNumber)}, Rows: d.number(MostRows)}
	lone.Stamp, lone.FooterHash = string(d.bytes()), d.fixed(8)
	m := &Manifest{Rows: lone.Rows, Files: 1, lone: lone}
	for n := d.count(); n > 0 && !d.bad; n-- {
		if s := decodeSection(&d, end); s.Kind <= Pages {
			s.starts = []int64{0, m.Rows}
			m.add(&d, s)
		}
	}
	if m.pages != nil {
		details := decoder{rest: m.pages.details}
		lone.Pages = Layout{ref{Length: m.pages.Length}, details.ref(m.pages.Length)}
		d.require(!details.bad)
	}
	return m, d.err("the manifest")
}

// OpenSidecar is Open for a version 1 sidecar.
func OpenSidecar(env *source.Env, store storage.Store, obj storage.Object) (*Segment, error) {
	s, err := Open(env, store, obj)
	if err == nil && s.lone == nil {
		s.Close()
		return nil, damaged("it is a segment under a sidecar's name")
	}
	return s, err
}

// sidecarStamp returns a stamp as version 1 has it, where a local file's is in decimal.
func sidecarStamp(v Version) string {
	if v.Changed == "" {
		return v.Stamp
	}
	return strconv.FormatInt(int64(binary.LittleEndian.Uint64([]byte(v.Stamp))), 10)
}

// Lone returns the file of a version 1 sidecar, and nil for any other segment.
func (m *Manifest) Lone() *Member { return m.lone }

var escaper = strings.NewReplacer("%", "%25", "/", "%2F")

// SidecarName returns the name of a file's sidecar, given the path to the file from its place's folder of data.
func SidecarName(file string) string {
	const longest = 240
	name := escaper.Replace(file)
	if len(name) > longest {
		name = fmt.Sprintf("%%-%016x", xxhash.Sum64String(file))
	}
	return name + SidecarExtension
}

// SidecarFile undoes SidecarName. It reports false where that cannot be done.
func SidecarFile(name string) (string, bool) {
	file, err := url.PathUnescape(strings.TrimSuffix(name, SidecarExtension))
	return file, err == nil
}
