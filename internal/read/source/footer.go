package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/format/schema"
)

type cachedFooter struct {
	footer *parquet.Footer
	// description is equal for files that have one schema, writer and metadata.
	description cache.ID
}

// SchemaOptions are schema.Options with a digest, made once for many files.
type SchemaOptions struct {
	schema.Options
	id cache.ID
}

// NewSchemaOptions digests opts.
func NewSchemaOptions(opts schema.Options) *SchemaOptions {
	settings := []string{opts.Int96Unit, strconv.Itoa(opts.MaxDepth), strconv.FormatBool(opts.IgnoreStored), strconv.FormatBool(opts.KeepCase)}
	return &SchemaOptions{opts, cache.Digest(append(settings, opts.ReadDictionary...)...)}
}

// LoadFooter sets Footer and returns the file's schema. Files that describe
// theirs in the same bytes get the same pointer, so it is bound only once.
func (f *File) LoadFooter(opts *SchemaOptions) (*schema.Schema, error) {
	var cached cachedFooter
	err := f.Budget.Retry(f.Ctx, func(bool) (err error) {
		cached, err = cache.Load(f.Ctx, f.Cache, f.Key(cache.Footer, 0), f.readFooter)
		return err
	})
	if err == nil {
		f.Footer = cached.footer
		f.habits.noteFooter(f.Footer.Size())
		err = f.checkFooterSize(f.Footer.Size())
	}
	if err != nil {
		return nil, f.locate(err)
	}
	s, err := f.loadSchema(cached, opts)
	if err != nil {
		return nil, f.locate(err)
	}
	f.Leaves = s.Parquet.Leaves
	return s, f.locate(f.Footer.Fits(s.Parquet))
}

// SchemaOf returns the schema of the files whose footers have some Outline, as LoadFooter does.
func (e *Env) SchemaOf(outline []byte, opts *SchemaOptions) (*schema.Schema, error) {
	footer, err := parquet.ParseFooter(outline, 0)
	if err != nil {
		return nil, err
	}
	return e.loadSchema(e.described(footer), opts)
}

func (e *Env) described(footer *parquet.Footer) cachedFooter {
	description := footer.Description()
	return cachedFooter{footer, e.withCalendars(cache.Digest(description[:]...))}
}

func (e *Env) loadSchema(of cachedFooter, opts *SchemaOptions) (*schema.Schema, error) {
	key := cache.Key{File: of.description, Kind: cache.Schema, Filter: opts.id}
	return cache.Load(e.Ctx, e.Cache, key, func() (*schema.Schema, int, error) {
		s, err := schema.New(of.footer, opts.Options)
		if err != nil {
			return nil, 0, err
		}
		s.FollowCalendars(of.footer, e.Calendars)
		const leafWeight = 600
		return s, leafWeight*len(s.Parquet.Leaves) + 2*len(of.footer.Description()[1]), nil
	})
}

func (f *File) checkFooterSize(size int64) error {
	if size > f.Limits.FooterSize {
		return fault.Limit("the footer's size in bytes", size, f.Limits.FooterSize, option.MaxFooterSize)
	}
	return nil
}

func (f *File) readFooter() (cachedFooter, int, error) {
	size, tail := f.Object.Size, f.Object.Tail
	if _, err := f.Open(); err != nil {
		return cachedFooter{}, 0, err
	}
	if len(tail) < parquet.TrailerSize {
		usual := f.tailSize()
		if err := f.readLongTail(usual); err != nil {
			return cachedFooter{}, 0, err
		}
		buf, err := f.Budget.Get(int(usual))
		if err != nil {
			return cachedFooter{}, 0, err
		}
		defer f.Budget.Put(buf)
		if err := f.ReadAt(buf, size-int64(len(buf))); err != nil {
			return cachedFooter{}, 0, err
		}
		tail = buf
	}
	length, err := parquet.FooterLength(tail, size)
	if err == nil {
		err = f.checkFooterSize(length)
	}
	if err != nil {
		return cachedFooter{}, 0, err
	}

	start := size - parquet.TrailerSize - length
	have := tail[max(0, len(tail)-parquet.TrailerSize-int(length)) : len(tail)-parquet.TrailerSize]
	var raw []byte
	if missing := int(length) - len(have); missing == 0 {
		raw = slices.Clone(have)
	} else {
		raw = make([]byte, length)
		copy(raw[missing:], have)
		if err := f.readInParts(raw[:missing], start); err != nil {
			return cachedFooter{}, 0, err
		}
	}
	if err := f.Confirm(); err != nil {
		return cachedFooter{}, 0, err
	}
	f.Metrics.Add(metrics.FootersParsed, 1)
	footer, err := parquet.ParseFooter(raw, start)
	if err != nil {
		return cachedFooter{}, 0, err
	}
	f.keepTail(tail, start)
	f.fetchedFooter = true
	return f.described(footer), footer.Weight(), nil
}

// BeginsAsParquet tells a half-written Parquet file from a file of another kind.
// In doubt it says that the file is Parquet, so that it is not passed over.
func (f *File) BeginsAsParquet() bool {
	head := make([]byte, min(f.Object.Size, 3))
	return len(head) > 0 && (f.ReadAt(head, 0) != nil || strings.HasPrefix("PAR", string(head)))
}
