package tui

import (
	"image/color"

	"charm.land/lipgloss/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// An ink turns text into a span of one style.
type ink canvas.Style

func (i ink) of(text string) canvas.Span { return canvas.Span{Text: text, Style: i.style()} }
func (i ink) style() canvas.Style        { return canvas.Style(i) }

func (i ink) bold() ink {
	i.Attrs |= uv.AttrBold
	return i
}

// A theme is every colour of the studio. Plain text and the background stay the terminal's own.
type theme struct {
	dark bool

	text, soft, faint, rule          ink
	accent, good, warning, bad, cool ink
	chosen, badge, suspect           ink
	added, removed                   ink
	markup                           map[prompt.Part]ink
	// glow runs along a progress bar.
	glow        []color.Color
	focusBorder lipgloss.Border
}

func newTheme(dark, colourless bool) theme {
	pick := func(onLight, onDark string) color.Color {
		return lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark))
	}
	t := theme{
		dark:        dark,
		soft:        ink{Fg: pick("#55585f", "#b0b3ba")},
		faint:       ink{Fg: pick("#74777f", "#80848e")},
		rule:        ink{Fg: pick("#bcbcbc", "#4e5058")},
		accent:      ink{Fg: pick("#c2500a", "#ffa657")},
		good:        ink{Fg: pick("#1a7f37", "#7ed99a")},
		warning:     ink{Fg: pick("#946300", "#e8c66a")},
		bad:         ink{Fg: pick("#c4232f", "#ff7b82")},
		cool:        ink{Fg: pick("#0b66b8", "#79c0ff")},
		chosen:      ink{Bg: pick("#e4e4e4", "#303238")},
		focusBorder: lipgloss.RoundedBorder(),
	}
	violet := ink{Fg: pick("#7a3fd0", "#cfa8ff")}
	t.badge = ink{Fg: t.accent.Fg, Attrs: uv.AttrReverse | uv.AttrBold}
	t.suspect = ink{Fg: t.warning.Fg, Underline: uv.UnderlineSingle}
	t.added = ink{Fg: t.good.Fg, Underline: uv.UnderlineSingle}
	t.removed = ink{Fg: t.bad.Fg, Attrs: uv.AttrStrikethrough}
	t.markup = map[prompt.Part]ink{prompt.Field: t.cool, prompt.Shot: t.accent, prompt.Label: violet, prompt.Speech: t.good}
	t.glow = lipgloss.Blend1D(24, pick("#c2307a", "#ff7eb6"), t.accent.Fg)
	if colourless {
		t.focusBorder, t.rule.Attrs, t.faint.Attrs = lipgloss.ThickBorder(), uv.AttrFaint, uv.AttrFaint
	}
	return t
}

// status returns a take's status as a sign and a word, which tell it apart without colour too.
func (t theme) status(status session.Status) canvas.Span {
	switch status {
	case session.Running:
		return t.accent.of("● running")
	case session.Paused:
		return t.cool.of("‖ paused")
	case session.Done:
		return t.good.of("✓ done")
	case session.Failed:
		return t.bad.of("✗ failed")
	case session.Cancelled:
		return t.faint.of("× cancelled")
	}
	return t.soft.of("○ queued")
}
