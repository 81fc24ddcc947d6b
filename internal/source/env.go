package source

import (
	"context"

	"github.com/winnow/winnow/internal/cache"
	"github.com/winnow/winnow/internal/kernel"
	"github.com/winnow/winnow/internal/memory"
	"github.com/winnow/winnow/internal/metrics"
)

// Env is what the files of one scan share.
type Env struct {
	Ctx     context.Context
	Cache   *cache.Cache
	Budget  *memory.Budget
	Metrics *metrics.Counters
	Kernels kernel.Set
	Limits  Limits
	// Pages is nil unless the scan is being explained.
	Pages *metrics.PageLog

	habits  habits
	watched *watch
}

// Limits bound what a file may ask of memory.
type Limits struct{ FooterSize, PageSize, ListLength int64 }

// The limits that hold unless the user sets others.
const (
	DefaultFooterSize  = 256 << 20
	DefaultPageSize    = 512 << 20
	DefaultSchemaDepth = 100
)
