package files

import (
	"context"

	"github.com/winnow/winnow/internal/io/objectstore"
	"github.com/winnow/winnow/storage"
)

// landmarkLister is a store that lists a tree sooner if it is told of some paths in it.
type landmarkLister interface {
	ListTreeBy(ctx context.Context, dir string, landmarks []string) ([]storage.Object, error)
}

// mostGuesses bounds the pages that are asked for in vain if unlisted folders prove to be small.
const mostGuesses = 16

// listByLandmarks lists a tree with the help of what the last snapshot saw of it.
func (s *snapshot) listByLandmarks(lister storage.TreeLister, dir string) ([]storage.Object, error) {
	guided, can := lister.(landmarkLister)
	if landmarks, known := s.table.landmarks.Load(dir); can && known {
		return guided.ListTreeBy(s.env.Ctx, dir, landmarks.([]string))
	}
	return lister.ListTree(s.env.Ctx, dir)
}

// noteFirstLandmarks gives landmarks to the roots whose trees have not yet been listed whole.
func (s *snapshot) noteFirstLandmarks() {
	for i := range s.roots {
		if _, known := s.table.landmarks.Load(s.roots[i].Path); !known {
			s.noteLandmarks(&s.roots[i])
		}
	}
}

func (s *snapshot) noteLandmarks(root *place) {
	if _, can := root.store.(landmarkLister); can && root.Dir {
		w := landmarkWalk{listings: s.listings}
		w.through(root.Path)
		s.table.landmarks.Store(root.Path, w.landmarks)
	}
}

// landmarkWalk passes through what is listed of a tree, and notes a path for each page's worth of files.
type landmarkWalk struct {
	listings       *listings
	landmarks      []string
	since, guesses int
}

// through returns about how many files a folder has. One that is not listed is taken to be like the last beside it that is.
func (w *landmarkWalk) through(dir string) (files int, listed bool) {
	objects, listed := w.listings.folders.peek(dir)
	lastListed := 0
	for _, obj := range objects {
		if !obj.Dir {
			files++
			w.pass(obj.Path, 1)
		} else if under, known := w.through(obj.Path); known {
			files, lastListed = files+under, under
		} else if files += lastListed; w.guesses < mostGuesses && w.pass(obj.Path+"/", lastListed) {
			w.guesses++
		}
	}
	return files, listed
}

// pass counts the files at a path, and reports whether that became a landmark.
func (w *landmarkWalk) pass(path string, files int) bool {
	full := w.since > 0 && w.since+files > objectstore.LandmarkSpacing
	if full {
		w.landmarks, w.since = append(w.landmarks, path), 0
	}
	w.since += files
	return full
}
