// Package spelling helps to read files that people edit by hand.
package spelling

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Hint returns ` (did you mean "word"?)` for the known word nearest to typed, or "" if none is near.
func Hint(typed string, known []string) string {
	hint, nearest := "", max(3, len(typed)/3+1)
	for _, word := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), word); distance < nearest {
			hint, nearest = fmt.Sprintf(" (did you mean %q?)", word), distance
		}
	}
	return hint
}

// Keys lists the names that a struct tag, such as "json", gives to the fields of T.
func Keys[T any](tag string) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get(tag), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// UTF8 drops a byte order mark, converting the text if the mark says UTF-16.
func UTF8(text []byte) []byte {
	converted, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return text
	}
	return converted
}
