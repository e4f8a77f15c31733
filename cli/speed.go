package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/h3studio/h3studio/presets"
)

// speedFlags are named by the keys of presets.Settings, which check and store their values. The
// last three keep h3.c's spelling instead.
type speedFlags struct {
	Steps           count  `h3:"" placeholder:"N" help:"${steps}"`
	Turbo           bool   `help:"${turbo}"`
	Reuse           count  `h3:"" placeholder:"N" help:"${reuse} 1 to 3."`
	Layers          count  `h3:"" placeholder:"N" help:"${layers} 35 to 50."`
	CoreReuse       count  `h3:"" placeholder:"N" help:"${core_reuse} 1 to 6."`
	TokenReduction  bool   `h3:"" help:"${token_reduction}"`
	BlockCache      string `placeholder:"LEVEL" help:"${block_cache} A level is off, balanced or maximum."`
	TailCache       string `placeholder:"LEVEL" help:"${tail_cache}"`
	SparseAttention string `placeholder:"LEVEL" help:"${sparse_attention}"`
	VAETile         count  `name:"vae-tile" placeholder:"N" help:"${vae_tile} 256 to 512, by 16."`

	RenderWidth      count `h3:"" placeholder:"N" help:"Work on a smaller canvas of the same shape, then enlarge."`
	RenderHeight     count `h3:"" placeholder:"N" help:"The height of that canvas."`
	UseReferenceRope bool  `h3:"" help:"${reference_rope}"`
}

func speedHelp() kong.Vars {
	help := kong.Vars{}
	for _, setting := range presets.Settings() {
		help[strings.ReplaceAll(setting.Key, "-", "_")] = setting.Help
	}
	return help
}

// over returns speed with the flags laid over it.
func (f *speedFlags) over(speed presets.Speed, given givenFlags) (presets.Speed, error) {
	settings := presets.Settings()
	for _, flag := range given {
		if i := slices.IndexFunc(settings, func(s presets.Setting) bool { return s.Key == flag.Name }); i >= 0 {
			if err := settings[i].Set(&speed, fmt.Sprint(flag.Target.Interface())); err != nil {
				return speed, err
			}
		}
	}
	if given.has("use-reference-rope") {
		speed.ReferenceRope = f.UseReferenceRope
	}
	if given.has("render-width", "render-height") {
		if (f.RenderWidth == 0) != (f.RenderHeight == 0) {
			return speed, errors.New("--render-width and --render-height go together: give both or neither")
		}
		speed.RenderWidth, speed.RenderHeight = int(f.RenderWidth), int(f.RenderHeight)
	}
	return speed, nil
}
