package objectstore

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

var errNoFolder = fault.New(fs.ErrNotExist, "no such file or folder")

// PageRequest asks for a page of the keys that start with Prefix.
type PageRequest struct {
	Prefix string
	// Shallow has the keys with a further slash given as their Prefixes.
	Shallow bool
	Most    int    // 0 leaves it to the server
	Token   string // of the page before
	// After lets a cloud that can do so leave out the keys which sort before it.
	After string
}

// Query returns the request as a URL's query, given a cloud's names for Most and Token.
func (r PageRequest) Query(most, token string) url.Values {
	query := url.Values{"prefix": {r.Prefix}}
	if r.Shallow {
		query.Set("delimiter", "/")
	}
	if r.Most > 0 {
		query.Set(most, strconv.Itoa(r.Most))
	}
	if r.Token != "" {
		query.Set(token, r.Token)
	}
	return query
}

// Page is a part of a listing. It may be empty and not the last.
type Page struct {
	Entries  []Entry
	Prefixes []string // with their closing slashes
	More     bool
	Token    string
}

// Entry is an object in a listing.
type Entry struct {
	Key, ETag string
	Size      int64
	Modified  time.Time
	// Folder says that the server calls the object a folder.
	Folder bool
}

// pages hands visit each page of a listing, for as long as it returns true.
func (s *Store) pages(ctx context.Context, at Location, ask PageRequest, landmarks []string, visit func(Page) bool) error {
	seen := map[string]bool{"": true}
	p, ahead, err := s.firstPages(ctx, at, ask, landmarks)
	for err == nil {
		if met := slices.IndexFunc(p.Entries, func(e Entry) bool { return ahead[e.Key].Entries != nil }); met >= 0 {
			if !visit(Page{Entries: p.Entries[:met]}) {
				break
			}
			key := p.Entries[met].Key
			p = ahead[key]
			delete(ahead, key)
			continue
		}
		if !visit(p.Page) || !p.More {
			break
		}
		if seen[p.Token] {
			return errors.New("the server cut a listing short and gave no new token to continue it")
		}
		seen[p.Token], p.ask.Token = true, p.Token
		p.Page, err = s.Cloud.Page(ctx, at, p.ask)
	}
	return err
}

// findFolder fails unless at is a bucket, or some key lies under it.
func (s *Store) findFolder(ctx context.Context, at Location) error {
	found := at.Key == ""
	err := s.pages(ctx, at, PageRequest{Prefix: at.prefix(), Shallow: true, Most: 1}, nil, func(p Page) bool {
		found = found || len(p.Entries)+len(p.Prefixes) > 0
		return !found
	})
	if err == nil && !found {
		return errNoFolder
	}
	return err
}

// findEmptyFolder fails unless at, under which no key lies, is a real folder.
func (s *Store) findEmptyFolder(ctx context.Context, at Location) error {
	hierarchy, ok := s.Cloud.(Hierarchy)
	if !ok {
		return errNoFolder
	}
	at.Key = strings.TrimSuffix(at.Key, "/")
	found, err := hierarchy.IsFolder(ctx, at)
	if refusal, refused := errors.AsType[*remote.Refusal](err); err == nil && !found || refused && refusal.OfObject {
		return errNoFolder
	}
	return err
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, dir string) ([]storage.Object, error) {
	return s.list(ctx, dir, extent{shallow: true})
}

// ListAfter is List, but may leave out the names that sort before a given one.
func (s *Store) ListAfter(ctx context.Context, dir, name string) ([]storage.Object, error) {
	return s.list(ctx, dir, extent{shallow: true, after: name})
}

// ListUntil is List, but asks for no more pages once it has met a folder with one of some names.
func (s *Store) ListUntil(ctx context.Context, dir string, folders []string) ([]storage.Object, error) {
	return s.list(ctx, dir, extent{shallow: true, until: folders})
}

// ListTree implements storage.TreeLister.
func (s *Store) ListTree(ctx context.Context, dir string) ([]storage.Object, error) {
	return s.list(ctx, dir, extent{})
}

// extent is how much of a folder to list.
type extent struct {
	shallow bool
	after   string
	until   []string
	// landmarks are only for a whole tree.
	landmarks []string
}

func (s *Store) list(ctx context.Context, dir string, want extent) ([]storage.Object, error) {
	at, err := s.Cloud.Locate(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	var prefixes []string
	ask := PageRequest{Prefix: at.prefix(), Shallow: want.shallow, Most: s.PageSize}
	if want.after != "" {
		ask.After = at.prefix() + want.after
	}
	err = s.pages(ctx, at, ask, want.landmarks, func(p Page) bool {
		entries, prefixes = append(entries, p.Entries...), append(prefixes, p.Prefixes...)
		return !slices.ContainsFunc(want.until, func(name string) bool { return slices.Contains(p.Prefixes, at.prefix()+name+"/") })
	})
	if err != nil {
		return nil, err
	}
	if len(entries)+len(prefixes) == 0 && at.Key != "" {
		return nil, s.findEmptyFolder(ctx, at)
	}
	slices.Sort(prefixes)
	prefixes = slices.Compact(prefixes) // some servers repeat one across pages
	objects := make([]storage.Object, 0, len(entries)+len(prefixes))
	for _, e := range withoutMarkers(entries, prefixes) {
		objects = append(objects, storage.Object{Path: at.Root + "/" + e.Key, Size: e.Size, Version: s.version(e.ETag), Modified: e.Modified})
	}
	for _, prefix := range prefixes {
		switch prefix {
		case at.prefix(): // the folder's own marker
		case at.prefix() + "/":
			// A folder with an empty name has no path of its own, so its files are given here.
			files, err := s.ListTree(ctx, at.Root+"/"+prefix)
			if err != nil {
				return nil, err
			}
			objects = append(objects, files...)
		default:
			objects = append(objects, storage.Object{Path: at.Root + "/" + strings.TrimSuffix(prefix, "/"), Dir: true})
		}
	}
	return objects, nil
}

// withoutMarkers drops the empty objects that stand for a folder: those that the
// server calls one, "a/", "a_$folder$", and "a" where there are keys under "a/".
func withoutMarkers(entries []Entry, prefixes []string) []Entry {
	if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Size == 0 }) {
		return entries
	}
	keys := slices.Clone(prefixes)
	for _, e := range entries {
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	return slices.DeleteFunc(entries, func(e Entry) bool {
		if e.Size > 0 {
			return false
		}
		next, _ := slices.BinarySearch(keys, e.Key+"/")
		return e.Folder || strings.HasSuffix(e.Key, "/") || strings.HasSuffix(e.Key, "_$folder$") ||
			next < len(keys) && strings.HasPrefix(keys[next], e.Key+"/")
	})
}
