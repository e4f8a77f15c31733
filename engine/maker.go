package engine

import "fmt"

// A Maker is the model that made a clip. It holds no path, so that a copy of the model is the same Maker.
type Maker struct {
	Model string `json:"model"`
	// DiT is a short digest of that network's headers and of samples of its weights.
	DiT string `json:"dit,omitempty"`
}

func (m Maker) String() string {
	if m.DiT == "" {
		return m.Model
	}
	return fmt.Sprintf("%s (DiT %s)", m.Model, m.DiT)
}

func (m *Model) maker(p *Plan) Maker {
	maker := Maker{Model: m.defaults.Name}
	if p.partition.check() == nil { // or else the take will say what is wrong with it
		maker.DiT = fmt.Sprintf("%.8s", p.partition.from.Identity())
	}
	return maker
}

// checkMaker warns of a recipe from another model's clip. The plan's own recipe is not made yet.
func (m *Model) checkMaker(p *Plan) {
	earlier := p.Recipe.MadeBy
	if p.Recipe.MadeBy = (Maker{}); earlier == (Maker{}) {
		return
	}
	if own := m.maker(p); earlier.DiT != own.DiT && (earlier.DiT != "" || earlier.Model != own.Model) {
		p.warn("the recipe's clip was made by %s, and this is %s, so expect another clip: for the same one, choose its model with -d", earlier, own)
	}
}
