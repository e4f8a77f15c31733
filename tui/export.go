package tui

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/files"
)

func clipName(take session.Take) string { return "h3-" + take.ID + ".mp4" }

// offerExports lists the ways to deliver a finished take.
func (m *model) offerExports(take session.Take) {
	offer := func(text, aside, caution string, save func(path string) tea.Cmd) choice {
		return choice{text, aside, do(func() {
			m.dialog = newQuestion("Save take "+take.ID, caution+"Name a file or a folder. Nothing is overwritten.", clipName(take),
				func(path string) (tea.Cmd, error) { return save(path), nil })
		})}
	}
	recut := func(cut media.Cut) func(string) tea.Cmd {
		return func(path string) tea.Cmd { return m.meanwhile("Encoding take "+take.ID, m.exportCut(take, cut, path)) }
	}
	r := take.Recipe
	choices := []choice{offer("As it was made", fmt.Sprintf("%.2f s", clipSeconds(r.Length())), "", func(path string) tea.Cmd { return m.export(take, path) })}
	if whole := r.Length() / session.FPS; whole > 0 && r.Length()%session.FPS > 0 {
		anchored := r.LastFrame != ""
		choices = append(choices, offer(fmt.Sprintf("Cut to exactly %d.00 s", whole), when(anchored, "loses the anchored last frame"),
			when(anchored, "The cut removes the anchored last frame. "), recut(media.Cut{Frames: whole * session.FPS})))
	}
	inputs := desk{Order: session.Order{Recipe: r}, mute: m.desk.mute}
	for _, l := range inputs.labels() {
		if l.kind == "Audio" {
			ref := r.References[l.slot]
			track := media.Excerpt{Path: cmp.Or(ref.Audio, ref.Path), Start: ref.Start, Seconds: ref.Seconds}
			choices = append(choices, offer("With the original sound of "+l.text, "lips may not match",
				"The recording replaces the sound that H3 made, and the lips may not match it exactly. ", recut(media.Cut{Frames: r.Length(), Sound: track})))
		}
	}
	if m.dialog = newMenu("Save take "+take.ID, "", choices...); len(choices) == 1 {
		choices[0].run()
	}
}

func (m *model) export(take session.Take, path string) tea.Cmd {
	return later(func() (string, error) { return m.session.Export(m.ctx, take.ID, files.ExpandHome(path)) }, m.saidSaved(take))
}

func (m *model) exportCut(take session.Take, cut media.Cut, path string) tea.Cmd {
	return later(func() (written string, err error) {
		if cut.Clip, err = m.session.ClipFile(m.ctx, take.ID); err == nil && cut.Sound.Path == "" {
			cut.Sound.Path, err = m.session.SoundFile(m.ctx, take.ID)
		}
		if err != nil {
			return "", err
		}
		path := files.ExpandHome(path)
		if info, err := os.Stat(path); path == "" || strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
			path = filepath.Join(path, clipName(take))
		}
		return cut.Write(m.ctx, path)
	}, m.saidSaved(take))
}

func (m *model) saidSaved(take session.Take) func(path string) tea.Cmd {
	return func(path string) tea.Cmd { return m.say("Saved take %s as %s", take.ID, path) }
}
