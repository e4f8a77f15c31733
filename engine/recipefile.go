package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/internal/spelling"
)

// recipeVersion is that of the JSON form written today. A recipe with none is read as version 1.
const recipeVersion = 1

// largestRecipe is far more than any prompt that fits the model.
const largestRecipe = 4 << 20

// ReadRecipe reads a JSON recipe, or the one that a clip made by h3studio carries. Its paths are
// taken as relative to the file.
func ReadRecipe(path string) (Recipe, error) {
	text, err := recipeText(path)
	if err != nil {
		return Recipe{}, err
	}
	recipe, err := ParseRecipe(text)
	if err != nil {
		return Recipe{}, fmt.Errorf("%s: %w", path, err)
	}
	beside := func(named string) string {
		if filepath.IsAbs(named) {
			return named
		}
		return filepath.Join(filepath.Dir(path), named)
	}
	for i, l := range recipe.LoRAs {
		recipe.LoRAs[i].Path = beside(l.Path)
	}
	if recipe.VDN != "" {
		recipe.VDN = beside(recipe.VDN)
	}
	return recipe.WithPaths(beside), nil
}

func recipeText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, largestRecipe))
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	if isClip := len(text) > 8 && string(text[4:8]) == "ftyp"; !isClip {
		return text, nil
	}
	comment, err := media.ReadComment(path)
	if err == nil && !strings.HasPrefix(comment, "{") {
		err = fmt.Errorf("%s carries no recipe: only clips made by h3studio do", path)
	}
	return []byte(comment), err
}

// ParseRecipe reads a recipe's JSON form. It refuses keys that it does not know.
func ParseRecipe(text []byte) (Recipe, error) {
	text = spelling.UTF8(text)
	if !utf8.Valid(text) {
		return Recipe{}, errors.New("the recipe is not valid UTF-8: save it in that encoding")
	}
	var heading struct{ Version int }
	if err := json.Unmarshal(text, &heading); err != nil {
		return Recipe{}, explain(text, err)
	}
	if err := checkVersion(heading.Version); err != nil {
		return Recipe{}, err
	}
	recipe, decoder := Recipe{Seed: DefaultSeed}, json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&recipe); err != nil {
		return Recipe{}, explain(text, err)
	}
	return recipe, nil
}

func checkVersion(version int) error {
	if version > recipeVersion {
		return fmt.Errorf("the recipe is of version %d, and this h3studio reads up to %d: update h3studio", version, recipeVersion)
	}
	return nil
}

// explain gives a JSON error its line and, for a misspelt key, the likely word.
func explain(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:max(offset, 0)], []byte("\n")) }
	if faulty, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w; a recipe is a JSON object, with no comments and no comma after its last entry", line(faulty.Offset-1), err)
	}
	if faulty, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && faulty.Field == "" {
		return fmt.Errorf(`a recipe is a JSON object such as {"prompt": "..."}, not a JSON %s`, faulty.Value)
	} else if ok {
		key := faulty.Field[strings.LastIndex(faulty.Field, ".")+1:]
		return fmt.Errorf("line %d: %q takes a value of type %s, not a JSON %s", line(faulty.Offset), key, faulty.Type.Kind(), faulty.Value)
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		known := slices.Concat(spelling.Keys[Recipe]("json"), spelling.Keys[Reference]("json"), spelling.Keys[Change]("json"), spelling.Keys[Fit]("json"), spelling.Keys[LoRA]("json"))
		return fmt.Errorf("line %d: unknown key %s%s", line(int64(bytes.Index(text, []byte(quoted)))), quoted, spelling.Hint(strings.Trim(quoted, `"`), known))
	}
	return err
}
