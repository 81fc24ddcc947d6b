package source

// The limits that hold unless the user sets others.
const (
	DefaultFooterSize  = 256 << 20
	DefaultPageSize    = 512 << 20
	DefaultSchemaDepth = 100
)
