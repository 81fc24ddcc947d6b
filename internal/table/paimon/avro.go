package paimon

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/winnow/winnow/internal/cache"
	"github.com/winnow/winnow/internal/fault"
)

// An Avro container file is:
//
//	"Obj\x01", a map of metadata, a sync marker (16 bytes)
//	blocks: record count, size, that many bytes, the sync marker
//
// The framing is read here so that a sidecar can choose blocks, and so that
// a thousand manifests share one parsed schema and one decompressor.
type container struct {
	schema *avro.Schema
	codec  string
	sync   []byte
}

const (
	syncSize = 16
	// largestMetadata bounds a metadata file, and what one of its blocks decompresses to.
	largestMetadata = 1 << 30
)

var (
	metadataSchema = sync.OnceValue(func() *avro.Schema { return avro.MustParse(`{"type": "map", "values": "bytes"}`) })
	zstdDecoder    = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(largestMetadata))
	})
)

// openContainer reads a header, and returns what follows it.
func (r *reader) openContainer(data []byte) (*container, []byte, error) {
	rest, ok := bytes.CutPrefix(data, []byte("Obj\x01"))
	switch {
	case bytes.HasPrefix(data, []byte("ORC")):
		return nil, nil, fault.Unsupported("a Paimon manifest in ORC (manifest.format)")
	case bytes.HasPrefix(data, []byte("PAR1")):
		return nil, nil, fault.Unsupported("a Paimon manifest in Parquet (manifest.format)")
	case !ok:
		return nil, nil, fault.Corrupt("the manifest is not an Avro file")
	}
	var metadata map[string][]byte
	rest, err := metadataSchema().Decode(rest, &metadata, avro.AliasInput())
	if err != nil || len(rest) < syncSize {
		return nil, nil, fault.Corrupt("the Avro header is damaged")
	}
	c, text := &container{codec: string(metadata["avro.codec"]), sync: rest[:syncSize]}, metadata["avro.schema"]
	c.schema, err = cache.Load(r.env.Ctx, r.env.Cache, cache.Key{File: cache.Digest(text), Kind: cache.AvroSchema}, func() (*avro.Schema, int, error) {
		parsed, err := avro.Parse(string(text))
		if err != nil {
			err = fault.Corrupt("the Avro schema cannot be read: %v", err)
		}
		return parsed, 20 * len(text), err
	})
	return c, rest[syncSize:], err
}

func (c *container) decompress(block []byte) (data []byte, err error) {
	switch c.codec {
	case "", "null":
		return block, nil
	case "zstandard":
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			data, err = decoder.DecodeAll(block, nil)
		}
	case "snappy":
		data, err = ocf.SnappyCodec().(ocf.BoundedDecompressor).DecompressBounded(block, largestMetadata)
	case "deflate":
		data, err = ocf.DeflateCodec(0).(ocf.BoundedDecompressor).DecompressBounded(block, largestMetadata)
	case "bzip2":
		data, err = io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(block)), largestMetadata))
	default:
		return nil, fault.Unsupported("a Paimon manifest with the Avro codec %q", c.codec)
	}
	if err != nil {
		return nil, fault.Corrupt("an Avro block cannot be decompressed: %v", err)
	}
	return data, nil
}

// record is a row of a metadata file. Its fields are matched by name, since writers differ in which they have.
type record[T any] interface {
	*T
	check() error
}

// decodeBlocks returns the records of whole blocks, and about how much memory they hold.
func decodeBlocks[T any, P record[T]](c *container, blocks []byte) (records []T, weight int, err error) {
	errFraming := fault.Corrupt("an Avro block is damaged or cut short")
	for len(blocks) > 0 {
		count, n := binary.Varint(blocks)
		size, m := binary.Varint(blocks[max(n, 0):])
		if n <= 0 || m <= 0 || count < 0 || size < 0 || size > int64(len(blocks)-n-m-syncSize) {
			return nil, 0, errFraming
		}
		block := blocks[n+m:][:size]
		var synced bool
		if blocks, synced = bytes.CutPrefix(blocks[n+m+len(block):], c.sync); !synced {
			return nil, 0, errFraming
		}
		if block, err = c.decompress(block); err != nil {
			return nil, 0, err
		}
		if count > int64(len(block)) {
			return nil, 0, errFraming
		}
		const recordWeight = 600
		weight += len(block) + recordWeight*int(count)
		records = slices.Grow(records, int(min(count, 1<<12)))
		for range count {
			records = append(records, *new(T))
			last := P(&records[len(records)-1])
			if block, err = c.schema.Decode(block, last, avro.SkipUnknown(), avro.AliasInput()); err != nil {
				return nil, 0, fault.Corrupt("an Avro record cannot be read: %v", err)
			}
			if err = last.check(); err != nil {
				return nil, 0, err
			}
		}
		if len(block) > 0 {
			return nil, 0, errFraming
		}
	}
	return records, weight, nil
}

func decodeFile[T any, P record[T]](r *reader, data []byte) ([]T, int, error) {
	c, blocks, err := r.openContainer(data)
	if err != nil {
		return nil, 0, err
	}
	records, weight, err := decodeBlocks[T, P](c, blocks)
	return records, weight + len(data), err
}
