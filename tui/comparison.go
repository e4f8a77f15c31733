package tui

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"maps"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// A contrast is a way of setting a preset's picture against the baseline's.
type contrast int

const (
	sideBySide contrast = iota
	flipped
	subtracted
)

// comparisonPane sets up a contest of presets, and then shows its result.
type comparisonPane struct {
	list canvas.List

	// entered are the names of the presets in the contest being set up, the baseline first.
	entered []string
	seeds   int
	quote   session.Comparison
	problem error

	result   session.Comparison
	contrast contrast
	// seed indexes each entry's takes, and baselineUp is the side of the flip that shows.
	seed       int
	baselineUp bool
	// blind is the shuffled order of the entries while their names and figures are hidden.
	blind []int
	// rejected names the presets that the user will not accept.
	rejected   map[string]bool
	difference struct{ a, b, result image.Image }
}

func (c *comparisonPane) settingUp() bool { return c.result.ID == "" }

// put takes in news of a take, and reports whether it is one of the result's.
func (c *comparisonPane) put(take session.Take) (mine bool) {
	for _, entry := range c.result.Entries {
		if i := slices.IndexFunc(entry.Takes, func(t session.Take) bool { return t.ID == take.ID }); i >= 0 {
			entry.Takes[i], mine = take, true
		}
	}
	if c.result.OtherSeed.ID == take.ID {
		c.result.OtherSeed, mine = take, true
	}
	return mine
}

// entry returns the entry in a row of the table, and the name to show for it.
func (c *comparisonPane) entry(row int) (session.Entry, string) {
	if c.blind != nil {
		return c.result.Entries[c.blind[row]], string(rune('A' + row))
	}
	return c.result.Entries[row], c.result.Entries[row].Preset.Name
}

func (c *comparisonPane) take(row int) session.Take {
	entry, _ := c.entry(row)
	return entry.Takes[c.seed%len(entry.Takes)]
}

// showing is the row whose take is seen and heard.
func (c *comparisonPane) showing() int {
	if c.contrast == flipped && c.baselineUp {
		return 0
	}
	return c.list.Index
}

func (c *comparisonPane) draw(p pen, box image.Rectangle, d *desk, pr projector) {
	if c.settingUp() {
		c.drawSetUp(p, p.pane(box, "Compare presets"), d)
		return
	}
	entries := len(c.result.Entries)
	inside := p.pane(box, "Comparison "+c.result.ID, p.faint.of(fmt.Sprint("seed ", c.take(0).Recipe.Seed)), p.cool.of(when(pr.loupe.on, pr.loupe.ratio())),
		p.good.of(when(c.quickest() != "", "quickest accepted: "+c.quickest())))
	table, stage := canvas.Bottom(inside, min(entries+2, inside.Dy()/2))
	timeline, stage := canvas.Bottom(stage, 1)
	if c.contrast == sideBySide {
		for row, tile := range tiles(p, stage, entries, shapeOf(c.take(0)), 1) {
			c.drawEntry(p, tile, row, pr)
		}
	} else {
		c.drawEntry(p, tiles(p, stage, 1, shapeOf(c.take(0)), 1)[0], c.showing(), pr)
	}
	pr.timeline(p, timeline)
	c.drawTable(p, canvas.Centre(table, 130, table.Dy()))
	if seconds := c.secondsLeft(); seconds > 0 {
		p.footnote(box, p.accent.of("about "+roughly(seconds)+" left"))
	} else if c.blind == nil {
		p.footnote(box, p.faint.of("as far off as another seed is another take, not a worse one"))
	}
}

// takesOf returns each take of a comparison once.
func takesOf(comparison session.Comparison) []session.Take {
	takes := map[string]session.Take{comparison.OtherSeed.ID: comparison.OtherSeed}
	for _, entry := range comparison.Entries {
		for _, take := range entry.Takes {
			takes[take.ID] = take
		}
	}
	return slices.Collect(maps.Values(takes))
}

func (c *comparisonPane) secondsLeft() (seconds float64) {
	for _, take := range takesOf(c.result) {
		if take.Status.Active() {
			seconds += take.SecondsLeft
		}
	}
	return seconds
}

func (c *comparisonPane) drawEntry(p pen, tile image.Rectangle, row int, pr projector) {
	caption, screen := canvas.Bottom(tile, 1)
	take := c.take(row)
	_, name := c.entry(row)
	_, baseline := c.entry(0)
	note := when(row == 0 && c.blind == nil, " baseline")
	if c.contrast == subtracted {
		a, _ := pr.picture(p, screen, c.take(0))
		if b, _ := pr.picture(p, screen, take); a != nil && b != nil {
			pr.project(p, screen, "difference", c.subtract(a, b))
		}
		note = fmt.Sprintf(" minus %s, times %d", baseline, differenceGain)
	} else {
		pr.show(p, screen, take)
	}
	style := p.soft
	if row == c.showing() {
		style = p.badge
	}
	p.TextCentre(caption, style.of(" "+name+" "), p.faint.of(note))
	p.OnClick(tile, do(func() { c.list.Index = row }))
}

const differenceGain = 4

func (c *comparisonPane) subtract(a, b image.Image) image.Image {
	if c.difference.a == a && c.difference.b == b {
		return c.difference.result
	}
	result := image.NewRGBA(a.Bounds().Intersect(b.Bounds()))
	apart := func(x, y uint16) uint8 { return uint8(min(255, differenceGain*int(max(x, y)-min(x, y))>>8)) }
	for y := range result.Rect.Dy() {
		for x := range result.Rect.Dx() {
			p, q := a.(quickPicture).RGBA64At(x, y), b.(quickPicture).RGBA64At(x, y)
			result.SetRGBA(x, y, color.RGBA{apart(p.R, q.R), apart(p.G, q.G), apart(p.B, q.B), 255})
		}
	}
	c.difference.a, c.difference.b, c.difference.result = a, b, result
	return result
}

// columns lays out name, time, passes, memory, SSIM, PSNR and sound, with air if there is room.
func columns(row image.Rectangle, cells ...any) string {
	gap := " " + when(row.Dx() >= 110, "  ")
	return fmt.Sprintf(strings.ReplaceAll("%-11.11s %10s %6s %8s %6s %7s %7s ", " ", gap), cells...) + " "
}

func distanceCells(d *session.Distance) (ssim, psnr, sound string) {
	switch {
	case d == nil:
		return "", "", ""
	case d.PSNR >= session.MaxPSNR:
		psnr = "same"
	default:
		psnr = fmt.Sprintf("%.1f dB", d.PSNR)
	}
	return fmt.Sprintf("%.3f", d.SSIM), psnr, fmt.Sprintf("%.1f dB", d.Sound)
}

func (c *comparisonPane) drawTable(p pen, box image.Rectangle) {
	head, box := canvas.Top(box, 1)
	yardstick, box := canvas.Bottom(box, 1)
	if c.blind != nil {
		p.Text(head, p.faint.of("Names and figures are hidden, and the order is shuffled. b shows them again."))
	} else {
		p.Text(head, p.faint.of(columns(head, "preset", "time", "passes", "memory", "SSIM", "PSNR", "sound")+"settings"))
		ssim, psnr, sound := distanceCells(c.result.Yardstick)
		p.Text(yardstick, p.faint.of(columns(yardstick, "", "", "", "", ssim, psnr, sound)))
		p.Text(yardstick, p.faint.of("the baseline at another seed"))
	}
	for i, row := range c.list.Rows(p.Canvas, box, len(c.result.Entries), 1, nil) {
		if i == c.list.Index {
			p.mark(row)
		}
		entry, name := c.entry(i)
		unfinished := slices.IndexFunc(entry.Takes, func(take session.Take) bool { return take.Status != session.Done })
		switch {
		case c.blind != nil:
			p.Text(row, p.text.of(name), p.bad.of(when(c.rejected[entry.Preset.Name], " rejected")))
		case unfinished >= 0:
			take := entry.Takes[unfinished]
			which := when(len(entry.Takes) > 1, fmt.Sprintf("seed %d of %d", unfinished+1, len(entry.Takes)))
			p.Text(row, p.text.of(fmt.Sprintf("%-12.11s", name)), p.status(take.Status), p.soft.of(dotted(fmt.Sprintf(" %d/%d", take.Step, take.Steps), which, take.Error)))
		case entry.Seconds == 0:
			p.Text(row, p.text.of(fmt.Sprintf("%-12.11s", name)), p.soft.of("measuring…"))
		default:
			ssim, psnr, sound := distanceCells(entry.Distance)
			figures := columns(row, name, duration(entry.Seconds), fmt.Sprintf("%.3g", entry.Passes), memory(entry.PeakBytes), ssim, psnr, sound)
			style := p.text
			if c.rejected[name] {
				style = p.removed
			} else if name == c.quickest() {
				style = p.good
			}
			p.Text(row, style.of(figures), p.soft.of(c.differing(entry)))
		}
	}
}

// quickest names the quickest preset that is not rejected, once all are measured.
func (c *comparisonPane) quickest() string {
	accepted := slices.DeleteFunc(slices.Clone(c.result.Entries), func(e session.Entry) bool { return c.rejected[e.Preset.Name] })
	if len(accepted) == 0 || !c.result.Finished || c.blind != nil {
		return ""
	}
	return slices.MinFunc(accepted, func(a, b session.Entry) int { return cmp.Compare(a.Seconds, b.Seconds) }).Preset.Name
}

// differing gives an entry's own settings: those that are not the baseline's or, of the baseline,
// those in which any other entry differs.
func (c *comparisonPane) differing(entry session.Entry) string {
	speed, base := entry.Takes[0].Recipe.Speed, c.result.Entries[0]
	if entry.Preset.Name != base.Preset.Name {
		return differences(speed, base.Takes[0].Recipe.Speed)
	}
	var unlike presets.Speed
	for _, setting := range presets.Settings() {
		value := setting.Get(speed)
		for _, other := range c.result.Entries {
			if theirs := setting.Get(other.Takes[0].Recipe.Speed); theirs != setting.Get(speed) {
				value = theirs
			}
		}
		_ = setting.Set(&unlike, value) // a value that a take has is valid
	}
	return differences(speed, unlike)
}
