package session

import (
	"context"

	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/io/catalog"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/files"
	"github.com/winnow/winnow/internal/table/formats"
	"github.com/winnow/winnow/storage"
)

// HasCatalog reports whether the source is a table's name, and not a place.
func (s *Session) HasCatalog() bool { return option.Catalog.In(s.Options) != "" }

func (s *Session) catalog() catalog.Address {
	return catalog.Address{URL: option.Catalog.In(s.Options), Properties: option.CatalogOptions.In(s.Options)}
}

func (s *Session) openInCatalog(env *table.Env, sources []files.Source) (err error) {
	switch {
	case len(sources) != 1 || sources[0].Store != nil:
		return fault.New(fault.ErrInvalid, "with %v there is one source, a table's name such as sales.orders", option.Catalog)
	case option.RawFiles.In(s.Options):
		return fault.New(fault.ErrInvalid, "%v reads a folder, so choose it or %v, not both", option.RawFiles, option.Catalog)
	}
	if s.Table, err = formats.OpenInCatalog(env, s.catalog(), sources[0].Path, s.tableOptions()); err != nil {
		return err
	}
	s.Expect(s.Table.Format, s.Table.Folder)
	places, connect := s.places(nil)
	s.IndexHome.ConnectTable = func(ctx context.Context) (storage.Store, error) { return connect(ctx, places[0]) }
	return nil
}

// places returns where the files of the session's sources are, and how to reach them.
func (s *Session) places(sources []string) ([]string, func(context.Context, string) (storage.Store, error)) {
	if t, ok := s.Table.Table.(table.Cataloged); ok {
		return []string{t.Folder()}, t.Connect
	}
	return sources, func(ctx context.Context, path string) (storage.Store, error) {
		return storage.Connect(ctx, path, option.Storage.In(s.Options))
	}
}
