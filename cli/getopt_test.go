package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// Spelling out loses no argument and is done in one go, and neither parsing nor completing panics.
func FuzzCommandLines(f *testing.F) {
	for _, line := range []string{
		"--wid=64 generate -pcat --ref-video-audio a b --seed -1 -- --x",
		"--json takes note 3 -", "--re 2", "--=", "-\xff --seconds nan --lora a:1e99 --reuse=",
	} {
		f.Add(line)
	}
	f.Setenv("H3STUDIO_HOME", f.TempDir())
	f.Fuzz(func(t *testing.T, line string) {
		c, args := &console{out: io.Discard, err: io.Discard}, strings.Split(line, " ")
		parser := c.newParser(func() {})
		c.complete(parser.Model.Node, args)
		spelled, err := spellOut(parser.Model.Node, args)
		if err != nil {
			return
		}
		if len(spelled) != len(args) {
			t.Errorf("%q is spelled out as %q", args, spelled)
		}
		if _, err := parser.Parse(spelled); err == nil {
			if again, err := spellOut(parser.Model.Node, spelled); err != nil || !slices.Equal(again, spelled) {
				t.Errorf("%q is spelled out as %q, and then as %q, %v", args, spelled, again, err)
			}
		}
	})
}
