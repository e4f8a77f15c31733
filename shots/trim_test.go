package shots

import (
	"strings"
	"testing"

	"github.com/h3studio/h3studio/session"
)

const pair = heading + `
[[shot]]
name = "a"
prompt = "A boat"

[[shot]]
name = "b"
prompt = "A gull"
`

func noLabels(_, _ session.Recipe) map[string]string { return nil }

func (d listTest) expectSpan(s Shot, first, end int) {
	d.Helper()
	if gotFirst, gotEnd := s.Span(); gotFirst != first || gotEnd != end {
		d.Errorf("%s has frames %d to %d, want %d to %d", s.Name, gotFirst, gotEnd, first, end)
	}
}

func (d listTest) editTake(name string, change func(r *session.Recipe)) {
	d.Helper()
	r := session.Recipe{Prompt: "A raft", Seed: 9}
	r.Steps = 2
	change(&r)
	take, err := d.Edit(d.Context(), name, session.Order{Recipe: r})
	ok(d.T, err)
	ok(d.T, d.Await(d.Context(), []session.Take{take}, ignore))
}

func (d listTest) revision() Revision {
	r, err := d.Revision()
	ok(d.T, err)
	return r
}

func TestEveryFrameSurvivesItsTrimInSeconds(t *testing.T) {
	for frame := range 2000 {
		if got := FrameAt(secondsOf(frame)); got != frame {
			t.Fatalf("frame %d comes back as %d", frame, got)
		}
	}
}

func TestATrimKeepsItsTakeAndTheNextShotContinuesFromItsEnd(t *testing.T) {
	d := newListTest(t, strings.Replace(strings.Replace(pair, `"b"`, "\"b\"\ncontinues = true", 1), "overlap = 1\n", "", 1))
	d.run()
	refused(t, d.SetTrim(t.Context(), "a", 0, 23), "lasts 0.92 s")
	ok(t, d.SetTrim(t.Context(), "a", 6, 22))
	d.expectSpan(d.expect("ready 1, ready 2")[0], 6, 22)
	ok(t, d.SetTrim(t.Context(), "a", 6, 12))
	if text := d.contents(d.path); !strings.Contains(text, "name = \"a\"\nout = 0.5\nin = 0.25\n") {
		t.Errorf("the list is now:\n%s", text)
	}
	d.expect("ready 1, stale 2")
	d.run()
	if r := d.expect("ready 1, ready 3")[1].Take().Recipe; r.Extend.Frames != 12 || r.Length() != 21 {
		t.Errorf("the second shot is %+v", r)
	}
	ok(t, d.SetTrim(t.Context(), "a", 0, 0))
	d.expect("ready 1, ready 2")

	d.replace(`name = "a"`, "name = \"a\"\nin = 1")
	d.expect("faulty 1, stale 3")
	d.replace("in = 1", "in = 0.5\nout = 0.5")
	_, err := d.Shots(t.Context())
	refused(t, err, "holds no frame")
}

func TestAnEditReplacesItsSourceOnceChosenAndUndoBringsThatBack(t *testing.T) {
	d := newListTest(t, pair)
	d.run()
	d.editTake("a", func(r *session.Recipe) { r.Edit.Source.Take, r.Edit.Range.End = "0001", 0.4 })
	d.expect("ready 1, ready 2")
	before := d.revision()
	ok(t, d.Choose(t.Context(), "a", "3"))
	ok(t, d.SetTrim(t.Context(), "b", 2, 0))
	d.redo("b", 1)
	after := d.revision()
	d.expectSpan(d.expect("ready 3, ready 4")[1], 2, 22)
	ok(t, d.Restore(t.Context(), after, before))
	d.expectSpan(d.expect("ready 1, ready 2")[1], 0, 22)
	ok(t, d.Restore(t.Context(), before, after))
	d.expect("ready 3, ready 4")

	d.replace("A gull", "A tern")
	refused(t, d.Restore(t.Context(), after, before), "edited elsewhere")
	d.expect("ready 3, stale 4")

	edited, err := d.session.Take(t.Context(), "3")
	ok(t, err)
	ok(t, d.Add(t.Context(), "c", session.Order{Recipe: edited.Recipe}, edited))
	if c := d.expect("ready 3, stale 4, ready 3")[2]; c.Prompt != "A boat" || len(c.Takes) != 2 {
		t.Errorf("the edit became %+v", c)
	}
}

func TestAShotEndsWhereItsBridgeReachesTheNext(t *testing.T) {
	d := newListTest(t, pair)
	d.run()
	bridge := session.Order{}
	bridge.Recipe.Edit.Source.Take, bridge.Recipe.Edit.BridgeTo.Take = "0001", "0002"
	ok(t, d.SetTrim(t.Context(), "b", 2, 0))
	_, err := d.Edit(t.Context(), "a", bridge)
	refused(t, err, "remove the trim")
	ok(t, d.SetTrim(t.Context(), "b", 0, 0))
	d.editTake("a", func(r *session.Recipe) { r.Edit, r.Frames = bridge.Recipe.Edit, 12 })
	ok(t, d.Choose(t.Context(), "a", "3"))
	d.expectSpan(d.expect("ready 3, ready 2")[0], 0, 22+12)

	// The film goes back to the cut whenever something else follows.
	ok(t, d.SetTrim(t.Context(), "b", 2, 0))
	d.expect("ready 1, ready 2")
	ok(t, d.SetTrim(t.Context(), "b", 0, 0))
	ok(t, d.Swap(t.Context(), "a"))
	d.expect("ready 2, ready 1")
	ok(t, d.Swap(t.Context(), "b"))
	d.editTake("b", func(r *session.Recipe) { r.Edit.Source.Take, r.Edit.Range.Start = "0002", 0.5 })
	ok(t, d.Choose(t.Context(), "b", "4"))
	d.expect("ready 3, ready 4")
	d.redo("b", 1)
	d.expect("ready 1, ready 5")
	ok(t, d.Choose(t.Context(), "a", "3"))
	d.expect("ready 3, ready 5")
}

func TestInputsAndTheCharacterReplaceTablesAndKeepComments(t *testing.T) {
	d := newListTest(t, heading+`
# The start.
[[shot]]
name = "a"
seconds = 2 # for now
prompt = "A boat"
[[shot.references]]
path = "old.png"

[[shot]]
name = "b"
prompt = "A gull"
`)
	face := []session.Reference{{Path: d.dir().resolve("face.png")}}
	ok(t, d.SetCharacter(t.Context(), session.Recipe{References: face}, noLabels))
	ok(t, d.SetInputs(t.Context(), "a", func(in *Inputs) {
		*in = Inputs{WithoutCharacter: true, FirstFrame: face[0].Path}
	}, noLabels))
	ok(t, d.SetLength(t.Context(), "a", 39, 0))
	ok(t, d.SetWindowPrompt(t.Context(), "b", 1, "A tern"))
	ok(t, d.SetPreset(t.Context(), "fast"))
	want := "preset = 'fast'\n" + strings.TrimSuffix(heading, "steps = 2\n") + `
[character]
references = [
  {path = 'face.png'}
]

# The start.
[[shot]]
name = "a"
frames = 39
without_character = true
first_frame = 'face.png'
 # for now
prompt = "A boat"

[[shot]]
name = "b"
window_prompts = [
  '',
  'A tern'
]
prompt = "A gull"
`
	if got := d.contents(d.path); got != want {
		t.Errorf("the list is now:\n%s", got)
	}
}
