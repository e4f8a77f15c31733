package spelling

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// DecodeTOML reads text into target, whose tables have the keys of Table. An error has its line and,
// for a misspelt key, the likely word.
func DecodeTOML[Table any](text []byte, target any) error {
	err := toml.NewDecoder(bytes.NewReader(UTF8(text))).DisallowUnknownFields().Decode(target)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		path := unknown.Errors[0].Key()
		key := path[len(path)-1]
		return fmt.Errorf("line %d: unknown setting %q%s", line, key, Hint(key, Keys[Table]("toml")))
	}
	if faulty, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := faulty.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return err
}
