package session

import (
	"os"
	"testing"

	"github.com/h3studio/h3studio/assets"
)

// testdata/home-v1 is the JSON of a home as the first release wrote it, with its inputs. Never edit
// it: every later release must open it.
func TestAHomeOfTheFirstReleaseOpens(t *testing.T) {
	ctx, options := t.Context(), tinyOptions(t.TempDir())
	ok(t, os.CopyFS(options.Home.Data, os.DirFS("testdata/home-v1")))
	options.Setup, options.Demo = Setup{}, assets.Demo()
	l := open(t, options)

	take := must(l.Take(ctx, "2"))(t)
	if r := take.Recipe; take.Status != Done || !take.Starred || take.Note != "good enough" || take.Preset != "fast" ||
		r.Reuse != 2 || take.Receipt.Passes != 5 || take.Setup.Model.Dir != "/models/tiny" || must(Probe(ctx, r.FirstFrame))(t).Kind != Image {
		t.Errorf("the take is %+v", take)
	}
	if c := must(l.Comparison(ctx, "1"))(t); !c.Finished || c.Entries[1].Takes[0].ID != take.ID || c.Entries[1].Distance.SSIM <= c.Yardstick.SSIM {
		t.Errorf("the comparison is %+v", c)
	}
	if desk, _, err := l.Desk(ctx); err != nil || desk.Recipe.Seed != 166306 || desk.Preset != "default" {
		t.Errorf("the desk is %+v, %v", desk, err)
	}
}
