package session

import (
	"math"
	"testing"
	"time"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/presets"
)

func TestPhasesAddUpToTheRun(t *testing.T) {
	earlier := Receipt{}
	earlier.Phases = map[Phase]engine.Cost{Preparing: {Seconds: 1}, Denoising: {Seconds: 10}, Writing: {Seconds: 2}}
	clock := newRunClock(earlier)
	clock.since = clock.since.Add(-time.Hour)
	clock.prepared(engine.Receipt{Phases: map[Phase]engine.Cost{Denoising: {Seconds: 10}}})
	clock.since = clock.since.Add(-3 * time.Hour)

	phases := map[Phase]engine.Cost{Denoising: {Seconds: 10 + 3600}}
	clock.addTo(phases)
	for phase, hours := range map[Phase]float64{Preparing: 1, Denoising: 1, Writing: 2} {
		if more := phases[phase].Seconds - earlier.Phases[phase].Seconds; math.Round(more/3600) != hours || more < 3600*hours {
			t.Errorf("%s gained %.0f s, want %g h", phase, more, hours)
		}
	}
}

func TestPreparingCountsFromTheOrder(t *testing.T) {
	l := open(t, tinyOptions(t.TempDir()))
	plan := must(l.Plan(t.Context(), tinyRecipe(presets.Speed{Steps: 2})))(t)
	id := must(l.store.create(Order{}, plan, l.options.Setup, time.Now().Add(-time.Hour)))(t)[0].ID
	ok(t, l.Resume(t.Context(), id, 0))
	if receipt := await(t, l, id, Done).Receipt; math.Round(receipt.Phases[Preparing].Seconds/3600) != 1 || receipt.Seconds < 3600 {
		t.Errorf("the receipt is %+v", receipt)
	}
}
