package cli

import (
	"io"
	"strings"
	"testing"
)

func TestTheCheckupFitsItsTerminalAndListsAPartOnce(t *testing.T) {
	u := newUser(t)
	command := u.command("--info")
	terminal := u.startAtTerminal(command)
	shown, _ := io.ReadAll(terminal) // a terminal ends with an error
	u.ok(command.Wait())
	for line := range strings.Lines(string(shown)) {
		if len(strings.TrimRight(line, "\r\n")) > 100 {
			t.Errorf("%q is wider than the terminal", line)
		}
	}
	u.mentions(strings.Join(strings.Fields(string(shown)), " "), demoNote, "also serves references")
	if strings.Count(string(shown), "FL2VA DiT") != 1 {
		t.Errorf("it shows:\n%s", shown)
	}
}
