package media

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestReadTextNormalises(t *testing.T) {
	const want = "A café at dusk,\n\n产品 😀 \n"
	windows := strings.ReplaceAll(want, "\n", "\r\n")
	for name, file := range map[string][]byte{
		"clean":             []byte(want),
		"marked CRLF":       []byte("\ufeff" + windows),
		"CR":                []byte(strings.ReplaceAll(want, "\n", "\r")),
		"UTF-16LE":          pack(binary.LittleEndian, utf16.Encode([]rune("\ufeff"+windows))),
		"UTF-16BE":          pack(binary.BigEndian, utf16.Encode([]rune("\ufeff"+want))),
		"unmarked UTF-16LE": pack(binary.LittleEndian, utf16.Encode([]rune(want))),
		"unmarked UTF-16BE": pack(binary.BigEndian, utf16.Encode([]rune(want))),
		"UTF-32LE":          pack(binary.LittleEndian, []rune("\ufeff"+want)),
	} {
		if got, err := ReadText(saved(t, name, file)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestReadTextRefuses(t *testing.T) {
	for cause, file := range map[string][]byte{
		"line 2 is not valid UTF-8": []byte("A\ncaf\xe9"),
		"half a character":          []byte("\xff\xfea\x00b"),
		"rich text":                 []byte(`{\rtf1\ansi A cafe}`),
		"not a text file":           asPNG(t, noisy(8, 8)),
		"too long":                  []byte(strings.Repeat("a", 2<<20)),
	} {
		_, err := ReadText(saved(t, "prompt.txt", file))
		wantError(t, err, "prompt.txt: ", cause)
	}
}
