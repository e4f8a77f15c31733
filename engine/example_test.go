package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/h3studio/h3studio/assets"
	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu"
	"github.com/h3studio/h3studio/presets"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// This makes a small clip with the demo model on the CPU. Source{Dir: ...} names another model, and
// cuda.Open and metal.Open give other devices.
func Example() {
	ctx := context.Background()
	model, err := engine.OpenModel(engine.Source{FS: assets.Demo()})
	check(err)
	defer func() { check(model.Close()) }()
	device := cpu.New(kernels.Options{})
	defer func() { check(device.Close()) }()
	e := engine.New(model, device, engine.Options{})
	defer e.Close()

	request, err := model.Prepare(ctx, engine.Recipe{Prompt: "A red orb bounces", Width: 64, Height: 32, Frames: 22, Speed: presets.Speed{Steps: 3}})
	check(err)
	run, err := e.Start(request, nil)
	check(err)
	defer run.Close()
	for done, total := run.Position(); done < total; done, total = run.Position() {
		check(run.Step(ctx))
	}
	var frames []*engine.Picture
	check(run.Frames(ctx, func(frame *engine.Picture) error {
		frames = append(frames, frame)
		return nil
	}))
	fmt.Printf("%d frames of %dx%d, in %d passes\n", len(frames), frames[0].Width, frames[0].Height, run.Receipt().Passes)
	// Output: 22 frames of 64x32, in 3 passes
}

// A run can be saved between any two steps, and resumed by another process.
func ExampleEngine_Resume() {
	ctx := context.Background()
	model, err := engine.OpenModel(engine.Source{FS: assets.Demo()})
	check(err)
	defer func() { check(model.Close()) }()
	e := engine.New(model, cpu.New(kernels.Options{}), engine.Options{})
	defer e.Close()
	request, err := model.Prepare(ctx, engine.Recipe{Prompt: "A white moon sinks", Width: 32, Height: 32, Frames: 22, Speed: presets.Speed{Steps: 4}})
	check(err)

	run, err := e.Start(request, nil)
	check(err)
	check(run.Step(ctx))
	var state bytes.Buffer
	check(run.Save(&state))
	run.Close()

	run, err = e.Resume(request, &state, nil)
	check(err)
	defer run.Close()
	done, total := run.Position()
	fmt.Println(done, "of", total, "steps are done")
	// Output: 1 of 4 steps are done
}

// A plan loads no weights. It rounds a length up to one that the model can make.
func ExampleModel_Plan() {
	model, err := engine.OpenModel(engine.Source{FS: assets.Demo()})
	check(err)
	defer func() { check(model.Close()) }()
	recipe, err := engine.ParseRecipe([]byte(`{"prompt": "A golden lantern rises", "frames": 48}`))
	check(err)
	plan, err := model.Plan(context.Background(), recipe)
	check(err)
	fmt.Println(plan.Recipe.Frames, "frames")
	// Output: 56 frames
}
