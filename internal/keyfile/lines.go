package keyfile

import (
	"bytes"
	"strings"
)

const (
	byteOrderMark = "\ufeff"
	// endOfFile is what DOS, and copy on Windows, put after the last line.
	endOfFile = "\x1a"
)

// plainLines ends every line with LF or CRLF. Files that were joined may mix
// line ends, and have a byte-order mark at each seam; left in, either would
// become part of a text key, which would then match nothing.
func plainLines(content []byte) []byte {
	content = bytes.TrimSuffix(content, []byte(endOfFile))
	if bytes.Count(content, []byte("\r")) == bytes.Count(content, []byte("\r\n")) && !bytes.Contains(content, []byte(byteOrderMark)) {
		return content
	}
	plain, quoted, before := make([]byte, 0, len(content)), false, byte('\n')
	for rest := content; len(rest) > 0; {
		c, size := rest[0], 1
		switch {
		case c == '"': // one in the middle of a title opens nothing
			quoted = !quoted && strings.IndexByte(separators+"\n \"", before) >= 0
		case quoted:
		case before == '\n' && bytes.HasPrefix(rest, []byte(byteOrderMark)):
			rest = rest[len(byteOrderMark):]
			continue
		case c == '\r':
			c = '\n'
			for _, end := range []string{"\r\n", "\r\r\n"} {
				if bytes.HasPrefix(rest, []byte(end)) {
					size = len(end)
				}
			}
		}
		plain, before, rest = append(plain, c), c, rest[size:]
	}
	return plain
}
