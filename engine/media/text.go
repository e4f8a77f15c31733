package media

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const maxTextBytes = 1 << 20

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// ReadText reads a prompt file in UTF-8, UTF-16 or UTF-32, without its byte
// order mark and with every line end as LF. The file may be a pipe.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", inFile(path, err)
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, maxTextBytes+1))
	if err != nil {
		return "", inFile(path, err)
	}
	text, err := decodeText(raw)
	return text, inFile(path, err)
}

func decodeText(raw []byte) (string, error) {
	if len(raw) > maxTextBytes {
		return "", errors.New("over 1 MB is too long for a prompt; choose a plain text file")
	}
	if bytes.HasPrefix(raw, []byte(`{\rtf`)) {
		return "", errors.New("the file is rich text (RTF); save it as plain UTF-8 text")
	}
	if wide := wideEncoding(raw); wide != nil {
		var err error
		if raw, err = wide.NewDecoder().Bytes(raw); err != nil || bytes.ContainsRune(raw, utf8.RuneError) {
			return "", damaged("text", errors.New("it holds half a character"))
		}
	}
	text := lineEnds.Replace(strings.TrimLeft(string(raw), "\ufeff"))
	if strings.ContainsRune(text, 0) {
		return "", errors.New("not a text file; save the prompt as plain UTF-8 text")
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) { // guessing a code page would change the prompt unseen
			return "", fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", i+1)
		}
	}
	return text, nil
}

// wideEncoding recognises UTF-16 and UTF-32, and returns nil for anything else.
func wideEncoding(raw []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(raw, []byte(mark)) }
	// Without a mark, mostly Latin UTF-16 shows as zeros in every other byte.
	var zeros [2]int
	for i, b := range raw {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"), zeros[0] > len(raw)/4:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case zeros[1] > len(raw)/4:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
