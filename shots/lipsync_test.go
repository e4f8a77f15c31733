package shots

import (
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/export"
)

func TestAListsLipSyncTrackRunsThroughItsShots(t *testing.T) {
	d := newListTest(t, "lip_sync = 'song.wav'\n"+heading+
		"[[shot]]\nname = 'a'\nprompt = 'A boat'\n[[shot]]\nname = 'b'\nprompt = 'Rain'\ncontinues = true\nframes = 10\n")
	song := &media.Sound{Rate: 32000}
	for i := range 40000 {
		song.Left = append(song.Left, float32(0.01*math.Sin(float64(i*i)/1e6)))
	}
	song.Right = song.Left
	ok(t, media.WriteWAV(d.dir().resolve("song.wav"), song))
	d.run()
	shots := d.expect("ready 1, ready 2")

	// The second shot begins at frame 22, which is sample 29333.
	path, err := d.session.SoundFile(t.Context(), shots[1].Chosen)
	ok(t, err)
	second, _, err := media.ReadSound(t.Context(), path)
	ok(t, err)
	if !reflect.DeepEqual(second.Cut(0, 10667), song.Cut(29333, 10667)) {
		t.Error("the second shot does not carry its share of the track")
	}
	film, err := d.Export(t.Context(), export.Options{Path: d.dir().resolve("film.wav")})
	ok(t, err)
	sound, _, err := media.ReadSound(t.Context(), film.Path)
	ok(t, err)
	if len(sound.Left) != 42667 || !reflect.DeepEqual(sound.Cut(0, 40000), song) {
		t.Errorf("the film's %d samples do not begin with the track as it is", len(sound.Left))
	}

	refused(t, d.SetTrim(t.Context(), "a", 12, 0), "before the list's lip_sync begins")
	first := shots[0].Take().Take
	refused(t, d.Add(t.Context(), "again", session.Order{Recipe: first.Recipe}, first), "from 1.33 s on")
	d.expect("ready 1, ready 2")

	d.replace("prompt = 'A boat'", "prompt = 'A boat'\nlip_sync = 'song.wav'")
	_, err = d.Plan(t.Context())
	refused(t, err, "runs through every shot")
}

func TestAnAddedTakesSoundtrackOutlastsTheTake(t *testing.T) {
	d := newListTest(t, heading+"[[shot]]\nname = 'a'\nprompt = 'A boat'\n")
	song := d.dir().resolve("song.wav")
	ok(t, media.WriteWAV(song, &media.Sound{Rate: 32000, Left: make([]float32, 800), Right: make([]float32, 800)}))
	order := d.expect("unmade")[0].Order
	order.Recipe.Soundtrack = song
	takes, err := d.session.Submit(t.Context(), order)
	ok(t, err)
	ok(t, d.Await(t.Context(), takes, ignore))
	take, err := d.session.Take(t.Context(), takes[0].ID)
	ok(t, err)
	ok(t, d.Add(t.Context(), "b", session.Order{Recipe: take.Recipe}, take))
	ok(t, os.Remove(song))
	ok(t, d.session.ForceDelete(t.Context(), take.ID))
	d.redo("b", 1)
	if made := d.expect("unmade, ready 2")[1].Take().Recipe; made.Soundtrack == "" {
		t.Errorf("the retake is of %+v", made)
	}
}
