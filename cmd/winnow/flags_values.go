package main

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// count is a flag that holds a whole number, zero or more.
type count int64

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.FormatInt(int64(*c), 10) }
func (c *count) int() int       { return int(min(*c, math.MaxInt32)) }

func (c *count) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New("expected a whole number, zero or more")
	}
	*c = count(n)
	return nil
}

// size is a flag that holds bytes, written as 4096, 256MiB or 1.5GB.
type size int64

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s != 0 && *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	return strconv.FormatInt(int64(*s), 10)
}

func (s *size) Set(text string) error {
	text = strings.TrimSpace(text)
	suffix := strings.TrimLeft(text, "0123456789.")
	amount, isNumber := new(big.Rat).SetString(strings.TrimSuffix(text, suffix))
	unit, known := sizeUnits[strings.ToLower(strings.TrimLeftFunc(suffix, unicode.IsSpace))]
	if !isNumber || !known {
		return errors.New("expected a size such as 4096, 256MiB or 1.5GB")
	}
	amount.Mul(amount, big.NewRat(unit, 1))
	bytes := new(big.Int).Quo(amount.Num(), amount.Denom())
	if !bytes.IsInt64() || bytes.Sign() != amount.Sign() {
		return errors.New("the size is out of range")
	}
	*s = size(bytes.Int64())
	return nil
}
