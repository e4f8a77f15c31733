package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// spellOut gives kong getopt's habits, on which h3.c's users rely: a long flag may be cut to any
// unique start, and flags may come before the command.
func spellOut(node *kong.Node, args []string) ([]string, error) {
	var commands, rest []string
	for len(args) > 0 && args[0] != "--" {
		arg, values := args[0], 0
		if child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == arg }); child >= 0 {
			node, commands, args = node.Children[child], append(commands, arg), args[1:]
			continue
		}
		if strings.HasPrefix(arg, "-") && arg != "-" {
			var err error
			if arg, values, err = spellFlag(flagsOf(node), arg); err != nil {
				return nil, err
			}
		}
		values = min(values, len(args)-1)
		rest, args = append(append(rest, arg), args[1:1+values]...), args[1+values:]
	}
	return slices.Concat(commands, rest, args), nil
}

func flagsOf(node *kong.Node) []*kong.Flag {
	if node.DefaultCmd != nil {
		node = node.DefaultCmd
	}
	return slices.Concat(node.AllFlags(false)...)
}

// spellFlag returns a flag in full, and how many of the next arguments are its values.
func spellFlag(flags []*kong.Flag, arg string) (string, int, error) {
	name, _, attached := strings.Cut(arg, "=")
	name, long := strings.CutPrefix(name, "--")
	matching := func(keep func(*kong.Flag) bool) []*kong.Flag {
		return slices.DeleteFunc(slices.Clone(flags), func(f *kong.Flag) bool { return !keep(f) })
	}
	var found []*kong.Flag
	if !long {
		found, attached = matching(func(f *kong.Flag) bool { return f.Short == rune(arg[1]) }), len(arg) > 2
	} else if found = matching(func(f *kong.Flag) bool { return f.Name == name }); len(found) == 0 {
		// A start that is unique among h3.c's flags keeps its meaning beside ours.
		if found = matching(func(f *kong.Flag) bool { return strings.HasPrefix(f.Name, name) && f.Tag.Has("h3") }); len(found) != 1 {
			found = matching(func(f *kong.Flag) bool { return strings.HasPrefix(f.Name, name) })
		}
	}
	switch {
	case len(found) == 0:
		return arg, 0, nil // kong suggests what was meant
	case len(found) > 1:
		var names []string
		for _, flag := range found {
			names = append(names, "--"+flag.Name)
		}
		return "", 0, fmt.Errorf("--%s could be %s", name, strings.Join(names, " or "))
	case long:
		arg = "--" + found[0].Name + arg[2+len(name):]
	}
	values := 1
	if _, two := found[0].Target.Interface().(pairs); two {
		values = 2
	}
	if attached || found[0].IsBool() {
		values--
	}
	return arg, values, nil
}

// givenFlags are the flags of a command line, in order and with repeats.
type givenFlags []*kong.Flag

func flagsIn(parsed *kong.Context) givenFlags {
	var given givenFlags
	for _, step := range parsed.Path {
		if step.Flag != nil {
			given = append(given, step.Flag)
		}
	}
	return given
}

// has reports whether any of those flags was given.
func (g givenFlags) has(names ...string) bool {
	return slices.ContainsFunc(g, func(f *kong.Flag) bool { return slices.Contains(names, f.Name) })
}

// verbatim reads a string byte for byte. Kong's own way would spoil a file name that is not UTF-8.
func verbatim(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	if err == nil && token.IsEOL() {
		return errors.New("it needs a value")
	}
	target.SetString(token.String())
	return err
}

// numberText pops a number, which h3.c reads as 0 if it is empty.
func numberText(ctx *kong.DecodeContext) (string, error) {
	var text string
	err := verbatim(ctx, reflect.ValueOf(&text).Elem())
	return cmp.Or(strings.TrimLeft(text, " \t"), "0"), err
}

// A count is a decimal number that fits C's int and is not negative.
type count int

func (c *count) Decode(ctx *kong.DecodeContext) error {
	text, err := numberText(ctx)
	if err != nil {
		return err
	}
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || value < 0 {
		return fmt.Errorf("%q is not a whole number from 0 to %d", text, math.MaxInt32)
	}
	*c = count(value)
	return nil
}

// A seed is unsigned, but wraps round as in C: -1 is the largest.
type seed uint64

func (s *seed) Decode(ctx *kong.DecodeContext) error {
	text, err := numberText(ctx)
	if err != nil {
		return err
	}
	digits, negative := strings.CutPrefix(text, "-")
	value, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), 10, 64)
	if err != nil {
		return fmt.Errorf("%q is not a whole number that fits 64 bits", text)
	}
	if *s = seed(value); negative {
		*s = -*s
	}
	return nil
}

// An amount is finite and above zero.
type amount float64

func (a *amount) Decode(ctx *kong.DecodeContext) error {
	text, err := numberText(ctx)
	if err != nil {
		return err
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value > 0) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not a number above 0", text)
	}
	*a = amount(value)
	return nil
}

// pairs gathers a flag that takes two arguments.
type pairs [][2]string

func (p *pairs) Decode(ctx *kong.DecodeContext) error {
	first, second := ctx.Scan.Pop(), ctx.Scan.Pop()
	if second.IsEOL() {
		return errors.New("it takes two files, a video and then its sound")
	}
	*p = append(*p, [2]string{first.String(), second.String()})
	return nil
}
