package cli

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAnEditIsATakeThatResumesReplaysAndOutlivesItsSource(t *testing.T) {
	u, model := newUser(t).withoutFFmpeg(), []string{"-d", testdata("tiny")}
	source := u.result(tiny("--width=32", "--steps=2", "-o", "source.mp4", "--frames-dir", "before", "--wav", "before.wav")...)
	clip := u.read("source.mp4")
	edit := slices.Concat([]string{"edit", "source.mp4", "--range", "0.3-0.5", "--only", "picture"}, model)
	plan, _ := u.run(append(edit, "--dry-run")...)
	u.mentions(plan, "take "+source.ID, "seed 43, 2 steps", "frames 5 to 12")
	u.expect(failed, u.command(append(edit, "-o", "source.mp4")...))

	paused := u.result(append(edit, "--pause-after=1")...)
	u.run("takes", "delete", "--force", source.ID)
	edited := u.result("resume", paused.ID, "-o", "edited.mp4", "--frames-dir", "after", "--wav", "after.wav")
	for i := range 22 {
		name := fmt.Sprintf("/frame-%04d.ppm", i)
		if held := i < 5 || i > 12; bytes.Equal(u.read("before"+name), u.read("after"+name)) != held {
			t.Errorf("frame %d should be the source's: %t", i, held)
		}
	}
	if !bytes.Equal(u.read("before.wav"), u.read("after.wav")) || !bytes.Equal(clip, u.read("source.mp4")) {
		t.Error("the sound or the source has changed")
	}
	if replay := u.result(append(model, "--recipe", "edited.mp4", "-o", "")...); replay.Receipt.SHA256 != edited.Receipt.SHA256 {
		t.Error("the replay is another clip")
	}

	_, printed := u.expect(failed, u.command(append([]string{"edit", "absent.mp4", "--only", "sound"}, model...)...))
	u.mentions(printed, "absent.mp4", "name a video")
	elsewhere := u.command(append(model, "--recipe", "edited.mp4")...)
	elsewhere.Env = append(elsewhere.Env, "H3STUDIO_HOME="+t.TempDir())
	_, printed = u.expect(failed, elsewhere)
	u.mentions(printed, "a take that is not here", "--edit")

	for phrase, args := range map[string][]string{
		"say what to remake":      {"edit", "source.mp4"},
		"say what the clip shows": {"edit", "source.mp4", "--only", "sound"},
		"--mask is empty":         {"edit", "source.mp4", "--range", "0.3-0.5", "--mask", ""},
		"must be 2":               {"edit", "source.mp4", "--upscale", "2x"},
		"seconds as A-B":          {"edit", "source.mp4", "--range", "2"},
		"WIDTHxHEIGHT":            {"edit", "source.mp4", "--outpaint", "64"},
	} {
		_, printed := u.expect(misused, u.command(append(args, model...)...))
		u.mentions(printed, phrase)
	}
}

func TestASecondRetakeKeepsTheUsersSoundAndItsWindowsPrompt(t *testing.T) {
	u, model := newUser(t).withoutFFmpeg(), []string{"-d", testdata("tiny")}
	u.result(tiny("--width=32", "--steps=2", "--seed=1", "-o", "", "--wav", "song.wav")...)
	take := u.result(tiny("--width=32", "--steps=2", "--frames=43", "--window=22", "--overlap=1",
		"--window-prompt=2:A kite", "--soundtrack=song.wav", "-o", "", "--wav", "before.wav")...)
	for _, part := range []string{"0.1-0.3", "0.4-0.6"} {
		take = u.result(append([]string{"edit", take.ID, "--range", part, "-o", "", "--wav", "after.wav"}, model...)...)
	}
	if !bytes.Equal(u.read("before.wav"), u.read("after.wav")) {
		t.Error("the sound has changed")
	}
	edited := u.result(append([]string{"edit", take.ID, "--range", "1.3-1.6", "-o", ""}, model...)...)
	if edited.Recipe.Prompt != "A kite" {
		t.Errorf("the prompt is %q", edited.Recipe.Prompt)
	}
}

func TestUpscalingAVideoWarnsOfItsCropAndNotOfItsSilence(t *testing.T) {
	u := newUser(t).withoutFFmpeg()
	u.ok(os.Mkdir(u.path("frames"), 0o755))
	for i := range 22 {
		u.write(fmt.Sprintf("frames/%d.ppm", i), "P6 20 16 255\n"+strings.Repeat("a", 20*16*3))
	}
	_, printed := u.run("edit", "frames", "--upscale=2", "--steps=2", "-p", "A wall", "-d", testdata("tiny"), "-o", "")
	u.mentions(printed, "the source is 20x16, so it is resized or cropped to 32x32")
	if strings.Contains(printed, "the sound is silent") {
		t.Error(printed)
	}
}
