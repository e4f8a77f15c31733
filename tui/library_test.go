package tui

import (
	"strings"
	"testing"

	"github.com/h3studio/h3studio/session"
)

// makeTakes runs an order for each prompt, before any studio is open.
func makeTakes(t *testing.T, s session.Session, seeds int, prompts ...string) {
	for _, text := range prompts {
		order := small.Order
		order.Recipe.Prompt, order.Recipe.Steps, order.Seeds = text, 2, seeds
		if _, err := s.Submit(t.Context(), order); err != nil {
			t.Fatal(err)
		}
	}
	newDisplay(t, 1, 1).until("the takes", func() bool {
		queued, _ := s.Queued(t.Context())
		return len(queued) == 0
	})
}

func TestTheLibraryGroupsFiltersAndNames(t *testing.T) {
	t.Parallel()
	s := openSession(t, t.TempDir(), tiny())
	makeTakes(t, s, 1, "A fox", "A hare")
	makeTakes(t, s, 2, "An owl")
	if err := s.Annotate(t.Context(), "1", "film.toml: arrives"); err != nil {
		t.Fatal(err)
	}
	u := openStudioOn(t, s, 80, 30, small)
	u.press("alt+2")
	u.see("Seed hunt · Today · An owl", "seed 7", "seed 8", "Today · 1 take", "Shot list film.toml", "arrives", "clip.mp4")
	u.press("/")
	u.write("har")
	u.seeNo("Seed hunt")
	u.see("/ har", "Take 0002")
	u.press("esc")
	u.see("Seed hunt", "Shot list")
	u.press("ctrl+a")
	u.see("◆ 1 marked")
	u.press("up ctrl+a")
	u.see("◆ 3 marked")
	u.press("esc down down N")
	u.answer("Name take 0001", "sunrise")
	u.see("sunrise", "Shot list film.toml")
	u.press("/")
	u.write("sunr")
	u.press("enter 1")
	u.see("Prompt", "0003 ✓ done") // the filter is the Library's alone
	u.press("alt+2")
	u.see("/ sunr", "Take 0001")
	u.seeNo("Seed hunt")
}

func TestMarkedTakesAreComparedStarredAndTrashedTogether(t *testing.T) {
	t.Parallel()
	s := openSession(t, t.TempDir(), tiny())
	makeTakes(t, s, 1, "A fox", "A fox", "A hare")
	u := openStudioOn(t, s, 80, 24, small)
	u.see("Take 0003")
	u.press("alt+2")
	u.see("Today · 3 takes")
	u.press("right v right v c")
	u.see("Marked takes", "the baseline", "the same picture") // one recipe gives the same bytes
	u.seePictures(2)
	u.press("I D")
	u.see("SSIM↑", "1.000", "0001  minus 0002")
	u.press("up enter")
	u.see("◆ 2 marked", "Take 0002")
	u.press("s")
	u.see("0001 ★", "0002 ★")
	u.press("d")
	u.see("Today · 1 take ")
	u.seeNo("marked")
	u.press("u")
	u.see("Today · 3 takes")
	if strings.Contains(u.text(), "0003 ★") {
		t.Error("a take that was not marked has a star")
	}
}

func TestADraftIsFinishedAtTwiceTheSize(t *testing.T) {
	t.Parallel()
	u := openStudio(t, 80, 24, small)
	u.write("A fox")
	u.press("ctrl+d")
	u.see("paused at step")
	u.press("esc X")
	u.answer("Finish it, and upscale it to 128x64", "upscale")
	r := u.take("2", session.Done).Recipe
	if r.Width != 128 || r.Height != 64 || r.Edit.Source.Take != "0001" || r.Prompt != "A fox" {
		t.Errorf("the second take is of %+v", r)
	}
	u.see("Take 0002 ✓ done")

	u.press("E")
	u.see("to take 0002")
	u.press("enter")
	if r := u.take("3", session.Done).Recipe; r.Extend.Take != "0002" || r.Edit.Upscale != 0 {
		t.Errorf("the extension is of %+v", r)
	}
}

func TestAnUpscaleThatWaitsOutlivesTheStudio(t *testing.T) {
	t.Parallel()
	s := openSession(t, t.TempDir(), tiny())
	makeTakes(t, s, 1, "A fox")
	closed := newModel(t.Context(), s, small)
	closed.controlsOf(session.Take{ID: "0001"}).finishAndUpscale() // its commands never run, as after quitting
	if err := closed.composer.save(t.Context(), closed.composer.desk()); err != nil {
		t.Fatal(err)
	}
	u := openStudioOn(t, s, 80, 24, small)
	if r := u.take("2", session.Done).Recipe; r.Width != 128 || r.Edit.Source.Take != "0001" {
		t.Errorf("the second take is of %+v", r)
	}
	if left := peek(u, func(m *model) string { return m.composer.desk().Preferences["upscale"] }); left != "" {
		t.Errorf("the next start would upscale %s again", left)
	}
}

func TestAReopenedEditShowsAmongTheInputsAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	u := openStudio(t, 80, 24, small)
	u.write("A fox")
	u.press("enter")
	u.see("✓ done")
	for _, remove := range []func(){func() { u.press("tab d") }, func() { u.command("!edit clear") }} {
		peek(u, func(m *model) bool {
			r := m.form.Recipe
			r.Edit.Source.Take, r.Edit.Range.Start = "0001", 0.5
			m.composer.reopen(r, "an edit")
			return true
		})
		u.see("Edits        take 0001")
		remove()
		u.see("Reference    add one") // the pane has three rows
		if r := peek(u, func(m *model) session.Recipe { return m.form.Recipe }); r.Edit.Source.Take != "" || r.Edit.Range.Start != 0 {
			t.Errorf("the form has %+v", r.Edit)
		}
	}
}
