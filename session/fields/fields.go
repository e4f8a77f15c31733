// Package fields describes each field of a recipe once. The command line's flags, the command that repeats a
// take, the studio's ! commands and diff page, and the server's extensions all read this description.
package fields

import (
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/engine"
)

type recipe = engine.Recipe

// A Field presents one value of a recipe as text.
type Field struct {
	// Key names the field's ! command and, unless Flags says otherwise, its flag.
	Key   string
	Label string
	Help  string
	// Placeholder stands for the value in help, as FILE does. A switch has none.
	Placeholder string
	// Choices are usual values. Set may take others.
	Choices []string
	// Path is set if the whole value is a file or a folder.
	Path bool
	// Speed is set for the fields that a preset holds.
	Speed bool
	// Inherited fields pass from a take to a clip that extends it.
	Inherited bool

	get func(recipe) string
	// set is nil if no one text can give the field. Its error reads on from the field's name.
	set  func(*recipe, string) error
	copy func(to *recipe, from recipe)
	// flags and args replace the one flag that is named after Key, and what that flag would be given.
	flags []Flag
	args  func(recipe) []Arg
	// merges is set if flags add to the recipe's value. Those of other fields replace it.
	merges bool
}

// A SyntaxError is text of the wrong form, as opposed to a value that cannot be used.
type SyntaxError struct{ error }

// Get returns the field's value in r. It is empty for a field that is not set and has no default to show.
func (f Field) Get(r engine.Recipe) string { return f.get(r) }

// CanSet reports whether Set works. The other fields are given by their Flags, or only in JSON.
func (f Field) CanSet() bool { return f.set != nil }

// Set changes the field in r, or adds to it if it is a list. With an error it leaves r alone.
func (f Field) Set(r *engine.Recipe, text string) error {
	if !f.CanSet() {
		return errors.New(f.Key + " cannot be given as text: put it in a JSON recipe")
	}
	if err := f.set(r, text); err != nil {
		return fmt.Errorf("%s %w", f.Key, err)
	}
	return nil
}

// Clear returns the field to its zero value.
func (f Field) Clear(r *engine.Recipe) { f.copy(r, recipe{}) }

// A Difference is a field with its values in two recipes.
type Difference struct {
	Field
	From, To string
}

// Diff lists the fields in which two recipes differ.
func Diff(from, to engine.Recipe) (differences []Difference) {
	for _, f := range All() {
		if a, b := f.get(from), f.get(to); a != b {
			differences = append(differences, Difference{Field: f, From: a, To: b})
		}
	}
	return differences
}

// Inherit gives an extension the Inherited fields of the recipe that it continues.
func Inherit(extension *engine.Recipe, source engine.Recipe) {
	for _, f := range All() {
		if f.Inherited {
			f.copy(extension, source)
		}
	}
	dropSecondPassSteps(extension, source)
}
