package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/h3studio/h3studio/engine/internal/denoise"
	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/lora"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/engine/internal/text"
	"github.com/h3studio/h3studio/engine/internal/vdn"
	"github.com/h3studio/h3studio/presets"
)

// A Plan is a checked recipe, with what it will take.
type Plan struct {
	// Recipe has its defaults filled in and its length rounded.
	Recipe  Recipe  `json:"recipe"`
	Seconds float64 `json:"seconds"`
	// Windows has at least one entry.
	Windows []Window `json:"windows"`
	// Rows is the length of the DiT's sequence, in the window where it is longest.
	Rows  int `json:"rows"`
	Steps int `json:"steps"`
	// Passes and Blocks are upper bounds under the block cache, whose hits depend on the clip.
	Passes int `json:"passes"`
	Blocks int `json:"blocks"`
	// Text is what the text encoder reads, with each run of picture tokens written once and counted.
	Text   string  `json:"text"`
	Inputs []Input `json:"inputs,omitempty"`
	// Operations measures each phase's work, mostly in floating-point operations. Previewing's is
	// that of one preview, and Loading's the count of weights.
	Operations map[Phase]float64 `json:"operations"`
	// WeightBytes is the DiT's blocks and WorkingBytes its activations and tables, at 16 bits
	// unless stored in fewer. Blocks that do not fit on a device are streamed, so only the second is a hard need.
	WeightBytes  int64    `json:"weight_bytes"`
	WorkingBytes int64    `json:"working_bytes"`
	Warnings     []string `json:"warnings,omitempty"`

	partition    *partition
	presentation text.Presentation
	layout       dit.Layout
	shifts       sampler.Shifts
	turbo        lora.Turbo
	stage        vdn.Stage
	// loras are all the adapters to apply. Their identity is that of their contents, and their stamp
	// also follows their strengths.
	loras                         LoRAs
	adapterIdentity, adapterStamp string
}

// mostTokens is Qwen's context.
const mostTokens = 262144

// Plan checks a recipe. It reads the headers of the inputs, and no weights.
func (m *Model) Plan(ctx context.Context, recipe Recipe) (Plan, error) {
	p, err := m.check(ctx, recipe)
	if err == nil {
		err = m.measure(&p)
	}
	return p, err
}

// check is the one validator. Its order is that of h3.c.
func (m *Model) check(ctx context.Context, r Recipe) (p Plan, err error) {
	if p.turbo, err = m.turboOf(&r); err != nil {
		return p, err
	}
	if r.LoRAs, err = r.LoRAs.checked(); err != nil {
		return p, err
	}
	if err := p.readStage(&r); err != nil {
		return p, err
	}
	r.Width, r.Height = cmp.Or(r.Width, m.defaults.Width), cmp.Or(r.Height, m.defaults.Height)
	r.Frames, r.Steps = cmp.Or(r.Frames, m.defaults.Frames), cmp.Or(r.Steps, m.ownSteps(&p))
	if err := cmp.Or(checkVersion(r.Version), checkPrompt(r.Prompt), checkCanvas(r.Width, r.Height), checkFrames(r.Frames)); err != nil {
		return p, err
	}
	if rounded := RoundFrames(r.Frames); rounded != r.Frames {
		p.warn("%d frames become %d (%.2f s), since the model makes 17n+5", r.Frames, rounded, float64(rounded)/FPS)
		r.Frames = rounded
	}
	if r.Speed, err = r.Checked(); err != nil {
		return p, err
	}
	if r.Changes, err = r.checkedChanges(); err != nil {
		return p, err
	}
	if p.shifts, err = m.shiftsFor(r, p.turbo); err != nil {
		return p, err
	}
	if err := cmp.Or(r.checkRenderCanvas(), r.checkDistilled(p.turbo), r.checkWindowed()); err != nil {
		return p, err
	}
	r.Version, r.References = recipeVersion, slices.Clone(r.References)
	p.Recipe, p.Seconds, p.partition, p.loras = r, float64(r.Frames)/FPS, m.fl2va, append(p.loras, r.LoRAs...)
	if len(r.References) > 0 {
		p.partition = m.ref2va
	}
	if err := m.probeInputs(ctx, &p); err != nil {
		return p, err
	}
	if p.partition.missing != nil && m.defaults.Demo {
		return p, errors.New("the demo model takes no references: use a first or last frame, or the released model")
	}
	if p.partition.missing != nil {
		return p, p.partition.missing
	}
	if err = p.matchBranch(); err == nil {
		err = p.matchAdapters()
	}
	return p, err
}

// ownSteps is the steps of a recipe that names none.
func (m *Model) ownSteps(p *Plan) int { return cmp.Or(p.turbo.Steps, p.stage.Steps, m.defaults.Steps) }

func checkPrompt(prompt string) error {
	switch {
	case strings.TrimSpace(prompt) == "":
		return errors.New("the prompt is empty: describe what is seen and heard")
	case !utf8.ValidString(prompt):
		return errors.New("the prompt is not valid UTF-8: save it in that encoding")
	}
	return nil
}

func checkFrames(frames int) error {
	if frames > MaxFrames || RoundFrames(frames) < minFrames {
		return fmt.Errorf("%d frames cannot be made: ask for %d to %d (15 s), which round up to 17n+5 from %d on", frames, latent.TailFrames+1, MaxFrames, minFrames)
	}
	return nil
}

func (p *Plan) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// measure lays out the sequence of a checked recipe, and counts its work.
func (m *Model) measure(p *Plan) error {
	if err := m.layOut(p); err != nil {
		return err
	}
	r, c := p.Recipe, p.partition.config
	p.Rows, p.Steps, p.Windows = p.layout.Length(), r.finalSteps(), r.Windows()
	var forecast denoise.Forecast
	for step := r.step(p.shifts, 0); step.Index < p.Steps; step.Index++ {
		if r.changesAfter(step.Index) {
			step, forecast.Streak = r.step(p.shifts, step.Index), denoise.Streak{}
		}
		forecast.Add(c, p.layout, step)
	}
	p.Passes, p.Blocks = forecast.Passes, forecast.Blocks
	p.Operations = map[Phase]float64{
		EncodingText:  m.textConfig.Operations(p.presentation),
		Loading:       float64(c.Blocks*c.BlockWeights() + c.TableValues(c.TimeWidth)),
		Denoising:     forecast.Operations,
		DecodingSound: m.audioConfig.DecodeOperations(p.layout.Audio),
		DecodingVideo: m.videoConfig.DecodeOperations(p.layout.Video, r.SpeedAt(p.Steps).VAETile),
	}
	for _, condition := range p.layout.Conditions {
		p.Operations[EncodingInputs] += m.conditionOperations(condition)
	}
	if previewer, err := m.previewer.get(); err == nil {
		p.Operations[Previewing] = previewer.Operations(p.layout.Video)
	}
	p.WeightBytes = p.partition.weightBytes()
	if r.VDN != "" {
		p.WeightBytes += 2 * int64(c.Blocks*vdn.BlockWeights(c))
	}
	p.WorkingBytes = 2 * int64(denoise.WorkingValues(c, p.layout, r.step(p.shifts, 0))+c.TableValues(2*min(p.Steps, denoise.TableSteps)))
	p.warnOfSpeed(forecast.Work)
	return nil
}

func (m *Model) layOut(p *Plan) error {
	tokenizer, err := m.tokenizer()
	if err != nil {
		return err
	}
	r := p.Recipe
	width, height := r.workingCanvas()
	p.layout = dit.Layout{Video: latent.ShapeOf(r.Frames, height, width), Audio: latent.SoundLength(r.Frames), SpaceScale: 1}
	if width == 256 && height == 256 && m.defaults.HalveRope && !r.ReferenceRope {
		p.layout.SpaceScale = 0.5
	}
	var items []text.Item
	for _, input := range p.Inputs {
		items = append(items, text.Item{Frames: input.Frames, Width: input.Width, Height: input.Height, Sound: input.samples > 0})
		p.layout.Conditions = append(p.layout.Conditions, input.condition())
	}
	if p.presentation, err = m.textConfig.Present(tokenizer.Encode, items, r.Prompt); err != nil {
		return err
	}
	if tokens := len(p.presentation.Tokens); tokens > mostTokens {
		return fmt.Errorf("the prompt and its pictures come to %d tokens, and the text encoder takes %d: shorten it", tokens, mostTokens)
	}
	for _, token := range p.presentation.Tokens {
		p.layout.Text = append(p.layout.Text, token.Visual)
	}
	for i := range p.Inputs {
		p.Inputs[i].Labels = p.presentation.Labels[i]
		p.Inputs[i].Rows = p.presentation.ItemTokens[i] + p.layout.Conditions[i].Rows()
	}
	p.Text = p.presentation.Text
	return nil
}

// conditionOperations takes the audio encoder to cost what its decoder does.
func (m *Model) conditionOperations(c dit.Condition) float64 {
	operations := m.audioConfig.DecodeOperations(c.Audio)
	if c.Video.Frames > 0 {
		operations += m.videoConfig.EncodeOperations(c.Video)
	}
	return operations
}

// warnOfSpeed names settings that will look bad, or save nothing.
func (p *Plan) warnOfSpeed(work denoise.Work) {
	r := p.Recipe
	for _, warning := range r.Warnings() {
		p.warn("%s", warning)
	}
	if width, height := r.workingCanvas(); r.TokenReduction && max(width, height) <= 256 {
		p.warn("token reduction spoils a canvas as small as %dx%d: turn it off", width, height)
	}
	if depth := p.partition.config.Blocks; r.Layers > 0 && depth < presets.AllLayers/2 {
		p.warn("this model has only %d blocks, so dropping any may lose the subject: keep all layers", depth)
	}
	if r.SparseAttention != presets.Off && p.Rows < denoise.SparseRows {
		p.warn("sparse attention begins at %d rows and this clip has %d, so it saves nothing", denoise.SparseRows, p.Rows)
	}
	if r.TailCache != presets.Off && work.Stacks == work.Passes {
		p.warn("the tail cache saves nothing at %d steps, which are too far apart", p.Steps)
	}
}
