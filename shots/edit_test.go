package shots

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

func TestEditsKeepCommentsAndLineEnds(t *testing.T) {
	d := newListTest(t, strings.ReplaceAll(chain, "\n", "\r\n"))
	ok(t, d.SetPrompt(t.Context(), "a", "A raft"))
	ok(t, d.SetContinues(t.Context(), "c", false))
	ok(t, d.Swap(t.Context(), "c"))
	ok(t, d.SetContinues(t.Context(), "d", true))
	ok(t, d.Remove(t.Context(), "b"))
	refused(t, d.Remove(t.Context(), "a"), "left as it was")
	refused(t, d.Add(t.Context(), "a", session.Order{Recipe: session.Recipe{Prompt: "Again"}}), `named "a" too`)
	want := heading + `
[[shot]]
name = "a"
prompt = 'A raft' # or a ship?

# [[shot]]
# name = "b"
# continues = true
# frames = 10
# prompt = "It turns"

# The ending.
[[shot]]
name = "d"
continues = true
prompt = "A gull"

[[shot]]
name = "c"
frames = 10
prompt = "It sinks"
`
	if got := d.contents(d.path); got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("the list is now:\n%s", got)
	}
}

const withMira = "subject_definitions:\n<Subject 1> is Mira in <Picture 1>.\n\nsummary: [reference generation] Mira waves.\n\n" +
	"retention_analysis:\n<Subject 1>: fully_preserved - her coat.\n\ndetailed_description: [Shot 1] <Subject 1> waves.\n\n" +
	"overall_soundscape: Rain.\n\nnon_diegetic_music: N/A"

func TestATakeBecomesAShotAndSharesItsCharacter(t *testing.T) {
	d := newListTest(t, "")
	d.write("mira.png", d.contents(picture))
	order := session.Order{Recipe: session.Recipe{
		Prompt: withMira, Width: 64, Height: 32, Frames: 22, Seed: 5, Speed: presets.Speed{Steps: 2},
		References: []session.Reference{{Path: d.dir().resolve("mira.png")}},
	}}
	ok(t, d.Create(order))
	refused(t, d.Create(order), "already a file")
	takes, err := d.session.Submit(t.Context(), order)
	ok(t, err)
	ok(t, d.Add(t.Context(), "waves", session.Order{Recipe: takes[0].Recipe}, takes...))
	d.run()
	if shots := d.expect("ready 1"); shots[0].Recipe.Prompt != withMira {
		t.Errorf("the prompt has become:\n%s", shots[0].Recipe.Prompt)
	}
	if text := d.contents(d.path); strings.Count(text, "mira.png") != 1 || strings.Count(text, "her coat") != 1 || strings.Contains(text, string(d.dir())) {
		t.Errorf("the character is not shared:\n%s", text)
	}

	order.Recipe.Extend = session.Extension{Take: "0002"}
	refused(t, d.Add(t.Context(), "next", order), "only continue")
	order.Recipe.Extend.Take = "0001"
	ok(t, d.Add(t.Context(), "next", order))
	if shots := d.expect("ready 1, unmade"); !shots[1].Continues {
		t.Error("the extension starts afresh")
	}
}

func TestACharacterOfVersion1OpensAndANewerOneIsRefused(t *testing.T) {
	references, text, err := Characters("testdata/characters-v1").Load("Mira", "<Subject 1> sits down")
	ok(t, err)
	const inputs = "testdata/characters-v1/Mira/inputs/"
	want := []session.Reference{{Path: inputs + "face.png"}, {Path: inputs + "voice.wav", Start: 1, Seconds: 2.5}}
	if !reflect.DeepEqual(references, want) || !strings.Contains(text, "is Mira, the woman") || !strings.Contains(text, "her coat.") {
		t.Errorf("it has %+v and says:\n%s", references, text)
	}

	newer := filepath.Join(t.TempDir(), "Mira")
	ok(t, os.Mkdir(newer, 0o755))
	ok(t, os.WriteFile(filepath.Join(newer, characterFile), []byte("version = 2\nwardrobe = 1\n"), 0o644))
	_, _, err = Characters(filepath.Dir(newer)).Load("Mira", "")
	refused(t, err, "update h3studio")
}

func TestASavedCharacterOutlivesItsFiles(t *testing.T) {
	d := newListTest(t, "")
	d.write("mira.png", d.contents(picture))
	saved := Characters(filepath.Join(t.TempDir(), "characters"))
	recipe := session.Recipe{Prompt: withMira, References: []session.Reference{{Path: d.dir().resolve("mira.png")}, {Path: voice, Start: 1}}}
	ok(t, saved.Save("Mira", recipe))
	refused(t, saved.Save("Mira", recipe), "already a character")
	refused(t, saved.Save("../Mira", recipe), "cannot name")
	ok(t, os.Remove(recipe.References[0].Path))
	refused(t, saved.Save("Gone", recipe), "mira.png")

	references, text, err := saved.Load("Mira", "<Subject 1> sits down")
	ok(t, err)
	if names := saved.Names(); len(names) != 1 || names[0] != "Mira" || d.contents(references[0].Path) != d.contents(picture) || references[1].Start != 1 {
		t.Errorf("%q has %+v", names, references)
	}
	for _, want := range []string{"subject_definitions:\n<Subject 1> is Mira", "her coat.", "[Shot 1] <Subject 1> sits down."} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestAnAddedShotKeepsItsShiftsAndItsControlVideo(t *testing.T) {
	d := newListTest(t, heading+"[[shot]]\nname = 'a'\nprompt = 'A boat'\n")
	order := d.expect("unmade")[0].Order
	r := &order.Recipe
	r.VideoShift, r.AudioShift = 6.1, 2
	r.Control = session.Control{Video: d.dir().resolve("poses.mp4"), Start: 1.5, Strength: 0.7}
	d.write("poses.mp4", "any")
	ok(t, d.Add(t.Context(), "b", order))
	if got := d.expect("unmade, unmade")[1].Recipe; !reflect.DeepEqual(got, *r) {
		t.Errorf("the shot asks for %+v, and the order for %+v", got, *r)
	}
}
