// Package objectstore has what S3, Google Cloud Storage and Azure share. Each keeps
// objects under flat keys, and this package makes files and folders of them.
package objectstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/io/remote"
	"github.com/winnow/winnow/storage"
)

// Cloud makes the requests of one cloud's protocol. Whatever tells its objects' versions apart, it calls an ETag.
type Cloud interface {
	// Locate takes a URL apart.
	Locate(path string) (Location, error)
	// Object returns the request that reads an object.
	Object(at Location) remote.Target
	// Page returns one page of a listing of at's bucket.
	Page(ctx context.Context, at Location, ask PageRequest) (Page, error)
	// Encryption returns what Upload needs to encrypt another object as this one is, or nothing if that is the default.
	Encryption(ctx context.Context, at Location, pin remote.Pin) (http.Header, error)
	// Upload replaces an object wholly or not at all.
	Upload(ctx context.Context, at Location, contents *io.SectionReader, only Condition, encryption http.Header) error
	Remove(ctx context.Context, at Location, only Condition) error
}

// Hierarchy is a Cloud that may have real folders, which exist without a key under them.
type Hierarchy interface {
	IsFolder(ctx context.Context, at Location) (bool, error)
}

// Store is a Cloud as a storage.Store, which also lists trees and writes.
type Store struct {
	Cloud  Cloud
	Client *remote.Client
	// Scope begins every version. It says whose word the version is, and who asked, so that no cache serves another.
	Scope string
	// PageSize bounds the pages of a listing. If it is 0, the server does.
	PageSize int
	// ListsAfter says that the cloud heeds a PageRequest's After.
	ListsAfter bool
}

// Location is a URL taken apart. The key is literal: nothing in it is an escape.
type Location struct {
	Root    string // all before the key's slash, as the caller wrote it
	Account string // only in Azure, and only if the URL names it
	Bucket  string
	Key     string
}

// InBucket takes apart a URL of the form scheme://bucket/key.
func InBucket(path string) (Location, error) {
	scheme, rest, _ := strings.Cut(path, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	switch {
	case strings.Contains(bucket, "@") || strings.Contains(bucket, ":") && strings.Contains(key, "@"):
		return Location{}, fault.New(fault.ErrInvalid, "credentials belong in storage options or the environment, not in the URL")
	case strings.Trim(bucket, ".") == "" || strings.Trim(bucket, allowed) != "":
		return Location{}, fault.New(fault.ErrInvalid, "the URL must be %s://bucket/key, with only letters, digits and .-_ in the bucket's name", scheme)
	}
	return Location{Root: scheme + "://" + bucket, Bucket: bucket, Key: key}, nil
}

// prefix returns what the keys in the folder at l start with.
func (l Location) prefix() string {
	if l.Key == "" || strings.HasSuffix(l.Key, "/") {
		return l.Key
	}
	return l.Key + "/"
}

// Speed implements storage.Remote.
func (s *Store) Speed() (time.Duration, float64) { return s.Client.Speed() }

// Stat implements storage.Store. A key that is both an object and a prefix means the object, unless that is empty.
func (s *Store) Stat(ctx context.Context, path string, tail int) (storage.Object, error) {
	at, err := s.Cloud.Locate(path)
	if err != nil {
		return storage.Object{}, err
	}
	folder := storage.Object{Path: strings.TrimSuffix(path, "/"), Dir: true}
	if at.Key == at.prefix() {
		if err := s.findFolder(ctx, at); err != nil {
			return storage.Object{}, err
		}
		return folder, nil
	}
	info, err := s.Client.Stat(ctx, s.Cloud.Object(at), tail)
	refusal, _ := errors.AsType[*remote.Refusal](err)
	switch {
	case err == nil && info.Size == 0, // perhaps a folder's marker
		refusal != nil && refusal.Is(fs.ErrPermission) && refusal.OfObject, // what a missing key is to one who may list only some prefixes
		refusal != nil && refusal.Is(fs.ErrNotExist):
		listErr := s.findFolder(ctx, at)
		if err == nil && (errors.Is(listErr, errNoFolder) || refusesPrefix(listErr)) {
			listErr = s.findEmptyFolder(ctx, at)
		}
		if listErr == nil {
			return folder, nil
		}
		if errors.Is(listErr, fault.ErrStoreWide) || !errors.Is(listErr, fs.ErrNotExist) && !errors.Is(listErr, fs.ErrPermission) {
			return storage.Object{}, listErr
		}
	}
	if err != nil {
		return storage.Object{}, err
	}
	return storage.Object{Path: path, Size: info.Size, Version: s.version(info.Pin.ETag), Tail: info.Tail}, nil
}

// Lacks reports whether the server says that there is no file at a path. Unlike Stat, it does not then look for a folder.
func (s *Store) Lacks(ctx context.Context, path string) bool {
	at, err := s.Cloud.Locate(path)
	if err == nil {
		_, err = s.Client.Stat(ctx, s.Cloud.Object(at), 0)
	}
	return errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fault.ErrStoreWide)
}

// refusesPrefix reports whether a listing may have failed as a Hierarchy fails one whose prefix leads through a file.
func refusesPrefix(err error) bool {
	refusal, refused := errors.AsType[*remote.Refusal](err)
	return refused && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusConflict)
}

// version gives one form to an ETag, which some servers quote in responses but not in listings.
func (s *Store) version(etag string) string {
	bare := strings.Trim(etag, `"`)
	if bare == "" || strings.HasPrefix(bare, "W/") {
		return ""
	}
	return remote.Pin{ETag: `"` + bare + `"`}.Version(s.Scope)
}

// Open implements storage.Store.
func (s *Store) Open(_ context.Context, obj storage.Object) (storage.File, error) {
	at, err := s.Cloud.Locate(obj.Path)
	if err != nil {
		return nil, err
	}
	return s.Client.Open(s.Cloud.Object(at), obj.Size, remote.ParseVersion(obj.Version)), nil
}
