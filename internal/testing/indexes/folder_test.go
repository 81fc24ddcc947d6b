package indexes

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// folder is a lake of plain files, with what each of them holds.
type folder struct {
	*dice
	root string
	// parts are the folders within root that get files.
	parts []string
	files map[string]*eventFile
	// drifts is whether files may differ in their schemas.
	drifts bool
}

func newFolder(d *dice, root string, parts ...string) *folder {
	f := &folder{dice: d, root: root, parts: parts, files: map[string]*eventFile{}, drifts: !d.oneIn(3)}
	for range 6 {
		f.add()
	}
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.root, name) }

func (f *folder) names() []string { return slices.Sorted(maps.Keys(f.files)) }

func (f *folder) whole() view { return f.viewOf(f.root, func(string) bool { return true }) }

func (f *folder) part() view {
	chosen := pick(f.dice, f.names()...)
	dir, last := path.Dir(chosen), chosen[len(chosen)-len("0.parquet"):]
	switch f.IntN(4) {
	case 0:
		return f.viewOf(f.path(chosen), func(name string) bool { return name == chosen })
	case 1:
		return f.viewOf(f.path(dir+"/*"+last), func(name string) bool { return path.Dir(name) == dir && strings.HasSuffix(name, last) })
	case 2:
		return f.viewOf(f.path("**/*"+last), func(name string) bool { return strings.HasSuffix(name, last) })
	}
	return f.viewOf(f.path(dir), func(name string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") })
}

func (f *folder) viewOf(source string, takes func(name string) bool) view {
	v := view{source: source, inOrder: true}
	for _, name := range f.names() {
		if takes(name) {
			v.rows, v.hasExtra = append(v.rows, f.files[name].rows...), v.hasExtra || f.files[name].has("extra")
		}
	}
	return v
}

func (f *folder) change() string {
	return pick(f.dice, f.add, f.add, f.add, f.add, f.replace, f.forge, f.forge, f.remove, f.remove, f.rename, f.swap, f.chmod)()
}

// freeName draws from few names, so that those of deleted files come back.
func (f *folder) freeName() string {
	for {
		name := path.Join(pick(f.dice, f.parts...), fmt.Sprintf("%02d.parquet", f.IntN(10+len(f.files))))
		if f.files[name] == nil {
			return name
		}
	}
}

func (f *folder) put(name string, file *eventFile) {
	f.files[name] = file
	write(f.path(name), file.bytes())
}

func (f *folder) draw() *eventFile {
	if !f.drifts {
		return f.eventFile(drift{extra: true})
	}
	return f.eventFile(drift{extra: f.oneIn(4), narrow: f.oneIn(4), reordered: f.oneIn(6)})
}

func (f *folder) add() string {
	name := f.freeName()
	f.put(name, f.draw())
	return "add " + name
}

func (f *folder) replace() string {
	name := pick(f.dice, f.names()...)
	f.put(name, f.draw())
	return "replace " + name
}

// forge rewrites a file with its time of modification, and often with its size and footer too.
func (f *folder) forge() string {
	name := pick(f.dice, f.names()...)
	before := must(os.Stat(f.path(name)))
	f.put(name, f.files[name].shuffled(f.dice))
	check(os.Chtimes(f.path(name), before.ModTime(), before.ModTime()))
	return fmt.Sprintf("rewrite %s with its old time, and %d more bytes", name, must(os.Stat(f.path(name))).Size()-before.Size())
}

func (f *folder) remove() string {
	if len(f.files) < 4 {
		return f.add()
	}
	name := pick(f.dice, f.names()...)
	check(os.Remove(f.path(name)))
	delete(f.files, name)
	return "remove " + name
}

func (f *folder) move(from, to string) {
	check(os.MkdirAll(filepath.Dir(f.path(to)), 0o755))
	check(os.Rename(f.path(from), f.path(to)))
	f.files[to] = f.files[from]
	delete(f.files, from)
}

func (f *folder) rename() string {
	from, to := pick(f.dice, f.names()...), f.freeName()
	f.move(from, to)
	return "rename " + from + " to " + to
}

func (f *folder) swap() string {
	names, two, spare := f.names(), f.Perm(len(f.files)), f.freeName()
	a, b := names[two[0]], names[two[1]]
	f.move(a, spare)
	f.move(b, a)
	f.move(spare, b)
	return "swap " + a + " and " + b
}

func (f *folder) chmod() string {
	name, mode := pick(f.dice, f.names()...), pick[fs.FileMode](f.dice, 0o600, 0o640, 0o644)
	check(os.Chmod(f.path(name), mode))
	return fmt.Sprintf("chmod %o %s", mode, name)
}
