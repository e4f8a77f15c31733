package session

import (
	"cmp"
	"context"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session/internal/pace"
)

// Plan implements Session.
func (l *Local) Plan(ctx context.Context, recipe Recipe) (Plan, error) {
	return l.planOn(ctx, l.options.Setup, recipe)
}

func (l *Local) planOn(ctx context.Context, setup Setup, recipe Recipe) (Plan, error) {
	model, device := l.model, l.deviceState()
	if setup.Model != l.options.Setup.Model {
		var err error
		if model, err = l.openModel(setup.Model); err != nil {
			return Plan{}, err
		}
		defer func() { _ = model.Close() }()
	}
	if setup == l.options.Setup || setup == l.options.Setup.on(device.Info) {
		setup = setup.on(device.Info)
	} else {
		device = deviceState{}
	}
	note, err := l.findSource(setup, &recipe)
	if err != nil {
		return Plan{}, err
	}
	plan, err := model.Plan(ctx, recipe)
	if err != nil {
		return Plan{}, err
	}
	return l.priced(plan, model.About(), setup, device).noting(note), nil
}

// priced adds the estimate and the draft label to the engine's plan.
func (l *Local) priced(plan engine.Plan, model About, setup Setup, device deviceState) Plan {
	estimate := Estimate{Bytes: plan.WeightBytes + plan.WorkingBytes, Capacity: cmp.Or(device.capacity, setup.MemoryLimit)}
	estimate.Phases, estimate.Learned = l.pace.Estimate(setup.machine(model), plan)
	estimate.Bytes = max(estimate.Bytes, l.pace.Peak(setup.machine(model), plan))
	phases := estimate.Phases
	if device.loaded {
		phases[Loading] = 0
	}
	switch previews := phases[Previewing] * float64(plan.Steps); {
	case !l.options.Studio:
		delete(phases, Previewing)
	case model.Demo:
		phases[Previewing] = previews
	default:
		phases[Previewing] = max(phases[Previewing], pace.Rationed(previews, phases[Denoising]))
	}
	// What later windows encode, and what earlier ones decode, falls between steps, so it counts with them.
	for _, phase := range []Phase{EncodingText, EncodingInputs, DecodingVideo} {
		if windows := float64(len(plan.Windows)); windows > 1 {
			phases[phase] /= windows
			phases[Denoising] += (windows - 1) * phases[phase]
		}
	}
	for _, phase := range phaseOrder {
		estimate.Seconds += phases[phase]
	}

	exact := plan.Recipe
	exact.Changes = nil
	exact.Speed = presets.Speed{Steps: max(exact.Steps, model.Steps), ReferenceRope: exact.ReferenceRope}
	return Plan{Plan: plan, Estimate: estimate, Likeness: Predicts(plan.Recipe, exact)}
}

// Pieces implements Session.
func (l *Local) Pieces(_ context.Context, text string) ([]string, error) {
	return l.model.Pieces(text), nil
}

// InputPicture implements Session.
func (l *Local) InputPicture(ctx context.Context, input Input) (*Picture, error) {
	return input.Picture(ctx)
}

// CanvasFor implements Session.
func (l *Local) CanvasFor(width, height int) (int, int) { return l.model.CanvasFor(width, height) }

// Rehearse is Plan, but reads the inputs through, and so finds faults that their headers hide. Unless
// dir is empty, it writes the prompt and the inputs there as the model gets them.
func (l *Local) Rehearse(ctx context.Context, recipe Recipe, dir string) (Plan, error) {
	if err := spareSaved(dir, recipe); err != nil {
		return Plan{}, err
	}
	note, err := l.findSource(l.options.Setup, &recipe)
	if err != nil {
		return Plan{}, err
	}
	request, err := l.model.Prepare(ctx, recipe)
	if err == nil && dir != "" {
		err = l.saveInputs(ctx, request, dir)
	}
	if err != nil {
		return Plan{}, err
	}
	device := l.deviceState()
	return l.priced(request.Plan, l.model.About(), l.options.Setup.on(device.Info), device).noting(note), nil
}

func (l *Local) saveInputs(ctx context.Context, request *engine.Request, dir string) error {
	if err := request.SaveInputs(dir); err != nil || request.Recipe.Extend == (Extension{}) {
		return err
	}
	return l.onEngine(ctx, func(w *worker) error {
		if err := w.openRig(l.options.Setup); err != nil {
			return err
		}
		return w.rig.engine.SaveSource(ctx, request, dir)
	})
}
