package objectstore

// A page's token comes with the page before, so a listing takes a round trip for each thousand keys.
// Given keys about a page apart, it asks for the pages after those all at once. Such a page is used
// only from where the listing itself meets its first key. So a poor landmark costs time and never a
// key, and nothing rests on the order in which a server sorts.

import (
	"context"
	"strings"

	"github.com/winnow/winnow/internal/base/parallel"
	"github.com/winnow/winnow/storage"
)

// LandmarkSpacing is a little less than a page, so that pages overlap even when files have been added.
const LandmarkSpacing = 900

const pagesAtOnce = 64

// ListTreeBy is ListTree, and takes fewer round trips if the landmarks are paths about LandmarkSpacing files apart.
func (s *Store) ListTreeBy(ctx context.Context, dir string, landmarks []string) ([]storage.Object, error) {
	if !s.ListsAfter {
		landmarks = nil
	}
	return s.list(ctx, dir, extent{landmarks: landmarks})
}

// askedPage is a page with its request, since a token continues only that.
type askedPage struct {
	Page
	ask PageRequest
}

// firstPages returns the page that begins a listing, and those after the landmarks by their first keys.
func (s *Store) firstPages(ctx context.Context, at Location, ask PageRequest, landmarks []string) (askedPage, map[string]askedPage, error) {
	pages := make([]askedPage, 1+len(landmarks))
	err := parallel.Each(pagesAtOnce, len(pages), func(i int) (err error) {
		p := &pages[i]
		if p.ask = ask; i > 0 {
			p.ask.After = strings.TrimPrefix(landmarks[i-1], at.Root+"/")
		}
		if p.Page, err = s.Cloud.Page(ctx, at, p.ask); err != nil && i > 0 {
			p.Page, err = Page{}, nil // the listing gets there by itself
		}
		return err
	})
	ahead := map[string]askedPage{}
	for _, p := range pages[1:] {
		if len(p.Entries) > 0 {
			ahead[p.Entries[0].Key] = p
		}
	}
	return pages[0], ahead, err
}
