package editor

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// Key applies a key, and reports whether it was one for editing. Shift with a move selects.
func (e *Editor) Key(key tea.KeyPressMsg) bool {
	if key.Text != "" {
		e.typeText(key.Text)
		return true
	}
	name := key.String()
	if to, moves := e.destination(strings.Replace(name, "shift+", "", 1)); moves {
		e.cursor, e.typing = to, false
		if !key.Mod.Contains(tea.ModShift) {
			e.anchor = to
		}
		return true
	}
	if to, deletes := e.deletion(name); deletes {
		if e.anchor == e.cursor {
			e.Replace(canvas.Range{Start: min(to, e.cursor), End: max(to, e.cursor)}, "")
		} else {
			e.Insert("")
		}
		return true
	}
	return false
}

func (e *Editor) destination(key string) (offset int, moves bool) {
	switch key {
	case "left", "ctrl+b":
		return e.previousGlyph(), true
	case "right", "ctrl+f":
		return e.nextGlyph(), true
	case "alt+left", "ctrl+left", "alt+b":
		return e.previousWord(), true
	case "alt+right", "ctrl+right", "alt+f":
		return e.nextWord(), true
	case "home", "ctrl+a":
		return e.lineStart(), true
	case "end", "ctrl+e":
		return e.lineEnd(), true
	case "ctrl+home":
		return 0, true
	case "ctrl+end":
		return len(e.text), true
	case "up":
		return e.rowsAway(-1), true
	case "down":
		return e.rowsAway(1), true
	case "pgup":
		return e.rowsAway(-e.size.Y), true
	case "pgdown":
		return e.rowsAway(e.size.Y), true
	}
	return 0, false
}

func (e *Editor) deletion(key string) (upTo int, deletes bool) {
	switch key {
	case "backspace", "shift+backspace", "ctrl+h":
		return e.previousGlyph(), true
	case "delete":
		return e.nextGlyph(), true
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		return e.previousWord(), true
	case "alt+d", "ctrl+delete":
		return e.nextWord(), true
	case "ctrl+u":
		return min(e.lineStart(), e.previousGlyph()), true
	case "ctrl+k":
		return max(e.lineEnd(), e.nextGlyph()), true
	}
	return 0, false
}
