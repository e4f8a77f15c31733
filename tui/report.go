package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// A line is one row of spans. In a report, a nil one is the progress bar.
type line = []canvas.Span

type phase struct {
	id          session.Phase
	short, long string
}

var phases = []phase{
	{session.EncodingText, "prompt", "Reading the prompt"},
	{session.EncodingInputs, "inputs", "Encoding the inputs"},
	{session.Loading, "load", "Loading the model"},
	{session.Denoising, "denoise", "Denoising"},
	{session.DecodingSound, "sound", "Decoding the sound"},
	{session.DecodingVideo, "video", "Decoding the video"},
}

// phaseOf returns the index of a running take's phase. A preview is part of its step.
func phaseOf(take session.Take) int {
	id := take.Progress.Phase
	if id == session.Previewing {
		id = session.Denoising
	}
	return max(0, slices.IndexFunc(phases, func(p phase) bool { return p.id == id }))
}

// progressOf returns the share of its phase that a take has done.
func progressOf(take session.Take) float64 {
	progress := take.Progress
	if take.Status != session.Running || progress.Phase == session.Previewing {
		return float64(take.Step) / float64(max(1, take.Steps))
	}
	return (float64(progress.Done) + progress.Part) / float64(max(1, progress.Total))
}

// activity says what a running take is doing.
func activity(take session.Take) string {
	if window := take.Progress.Window; window > 0 {
		take.Progress.Window = 0
		return fmt.Sprintf("Window %d/%d · %s", window, len(take.Recipe.Windows()), activity(take))
	}
	switch now := phases[phaseOf(take)]; {
	case now.id == session.Denoising:
		return fmt.Sprintf("Step %d of %d", min(take.Step+1, cmp.Or(take.PauseAfter, take.Steps), take.Steps), take.Steps)
	case take.Progress.Total > 1:
		return fmt.Sprintf("%s %d/%d", now.long, take.Progress.Done, take.Progress.Total)
	default:
		return now.long
	}
}

// reportOn says where a take stands, and what can be done about it.
func reportOn(t theme, take session.Take, width int) []line {
	var lines []line
	switch take.Status {
	case session.Running:
		left := roughly(take.SecondsLeft) + " left"
		lines = []line{nil, {t.text.of(activity(take)), t.soft.of(" · " + dotted(left, when(take.PauseAfter > 0, fmt.Sprintf("pauses at %d", take.PauseAfter))))}}
		if width >= 64 {
			lines[1] = append(lines[1], checklist(t, take, width-canvas.Width(lines[1]...))...)
		}
	case session.Queued:
		lines = []line{nil, {t.soft.of("Queued · about " + roughly(take.SecondsLeft) + " of work")}}
	case session.Paused:
		lines = []line{
			{t.cool.bold().of(string(session.SameTake)), t.soft.of(fmt.Sprintf(" · paused at step %d of %d", take.Step, take.Steps))},
			{t.soft.of("Commit finishes it in about " + roughly(take.SecondsLeft))},
		}
	case session.Done:
		lines = []line{{t.text.of("Done in " + duration(take.Receipt.Seconds)), t.soft.of(" · " + dotted(count(take.Receipt.Passes, "pass"), memory(take.Receipt.PeakBytes)))}, {t.faint.of(shapeAndSeed(take))}}
		if take.Likeness != session.SameTake && take.Likeness != "" {
			lines[1] = line{t.warning.bold().of(string(take.Likeness)), t.soft.of(" · f makes the final")}
		}
	case session.Failed:
		lines = wrapped(t.bad, take.Error, width)
	case session.Cancelled:
		lines = []line{{t.soft.of(fmt.Sprintf("Cancelled at step %d of %d", take.Step, take.Steps))}, {t.faint.of("Resuming goes on from there")}}
	}
	for _, warning := range take.Warnings {
		lines = append(lines, line{t.warning.of("⚠ " + warning)})
	}
	return lines
}

// checklist ticks off the phases, at the right of a row, if they fit.
func checklist(t theme, take session.Take, width int) line {
	var spans line
	for i, p := range phases {
		switch now := phaseOf(take); {
		case i < now:
			spans = append(spans, t.faint.of(" ✓"+p.short))
		case i == now:
			spans = append(spans, t.accent.of(" ▸"+p.short))
		default:
			spans = append(spans, t.rule.of(" ·"+p.short))
		}
	}
	if gap := width - canvas.Width(spans...); gap > 0 {
		return append(line{t.text.of(strings.Repeat(" ", gap))}, spans...)
	}
	return nil
}

func shapeAndSeed(take session.Take) string {
	r := take.Recipe
	return fmt.Sprintf("%dx%d · %d frames · seed %d", r.Width, r.Height, r.Length(), r.Seed)
}

// summaryOf gives a take's prompt and settings in a fixed number of rows.
func summaryOf(t theme, take session.Take, width int) []line {
	story := append(wrapped(t.soft, gist(take.Recipe.Prompt), width), line{}, line{})[:2]
	settings := dotted(take.Preset, speedOf(take), when(take.Note != "", "“"+take.Note+"”"))
	return slices.Concat([]line{{}}, story, []line{{t.faint.of(settings)}})
}

// speedOf gives a take's speed settings, with each change made while it ran.
func speedOf(take session.Take) string {
	before := take.Recipe.Speed
	parts := []string{differences(before, presets.Speed{}), lorasOf(take.Recipe)}
	for _, change := range take.Recipe.Changes {
		parts = append(parts, fmt.Sprintf("after step %d: %s", change.After, cmp.Or(differences(change.Speed, before), "no change")))
		before = change.Speed
	}
	return dotted(parts...)
}

func wrapped(style ink, text string, width int) []line {
	var lines []line
	for _, row := range canvas.Wrap(text, width) {
		lines = append(lines, line{style.of(strings.TrimRight(row.In(text), " "))})
	}
	return lines
}

// receiptPage lists all that is known of a take.
func receiptPage(t theme, take session.Take, file string) *page {
	receipt := take.Receipt
	page := newPage("Take " + take.ID)
	page.facts(t, "Status", dotted(string(take.Status), take.Error), "Started", take.Created.Local().Format("2 Jan 2006 15:04:05"),
		"Clip", shapeAndSeed(take), "Speed", dotted(take.Preset, speedOf(take)), "Long form", longForm(take), "As a draft", string(take.Likeness),
		"Model", receipt.Model, "Work", dotted(count(receipt.Steps, "step"), count(receipt.Passes, "pass"), count(receipt.BlocksRun, "block")),
		"File", file, "SHA-256", receipt.SHA256, "Note", take.Note, "Warnings", strings.Join(take.Warnings, "\n"))
	for _, p := range append(slices.Clone(phases), phase{id: session.Previewing, short: "previews"}) {
		if cost, ran := receipt.Phases[p.id]; ran {
			page.facts(t, "  "+p.short, dotted(duration(cost.Seconds), "peak "+memory(cost.PeakBytes)))
		}
	}
	page.add(t.text.of("\n" + take.Recipe.Prompt))
	for i, text := range take.Recipe.WindowPrompts {
		page.add(t.cool.of(when(text != "", fmt.Sprintf("\n\nWindow %d: ", i+1))), t.text.of(text))
	}
	return page
}

func longForm(take session.Take) string {
	r, d := take.Recipe, desk{Order: session.Order{Recipe: take.Recipe}}
	return dotted(when(r.Window > 0, fmt.Sprintf("%s of %d, overlap %d", count(len(r.Windows()), "window"), r.Window, r.Overlap)),
		d.summary(pins), when(d.extends(), "extends "+d.summary(source)), when(r.Soundtrack != "", "sound from "+d.summary(soundtrack)),
		when(len(take.Receipt.Drift) > 1, fmt.Sprintf("colour drifts by up to %.1f of 255", slices.Max(append([]float64{0}, take.Receipt.Drift...)))))
}
