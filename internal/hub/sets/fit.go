package sets

import "slices"

// A Machine is the room there is for a model, in bytes. GPU is 0 without one.
type Machine struct{ GPU, Host, Disk int64 }

// A Fit is where a set's DiT would be during a take. The other networks run once and stream.
type Fit int

// The fits, best first.
const (
	OnGPU Fit = iota
	InMemory
	FromDisk
	NoRoom
)

// workingRoom is set aside for what a take holds besides weights.
const workingRoom = 6 << 30

// Fit says how the machine would hold an offer.
func (m Machine) Fit(o Offer) Fit {
	switch needed := o.DiT + workingRoom; {
	case o.Missing > m.Disk:
		return NoRoom
	case needed <= m.GPU:
		return OnGPU
	case needed <= m.GPU+m.Host:
		return InMemory
	}
	return FromDisk
}

// Propose picks among offers, which come most exact first and are not none: one that is already
// here, or else the first that runs from memory, or else the one that asks least.
func (m Machine) Propose(offers []Offer) Offer {
	isHere := func(o Offer) bool { return o.Missing < o.Size/100 } // other programs leave out small files
	runsWell := func(o Offer) bool { return m.Fit(o) == OnGPU || m.Fit(o) == InMemory && !o.needsGPU }
	for _, suits := range []func(Offer) bool{isHere, runsWell} {
		if i := slices.IndexFunc(offers, suits); i >= 0 {
			return offers[i]
		}
	}
	for _, o := range slices.Backward(offers) {
		if m.Fit(o) != NoRoom {
			return o
		}
	}
	return offers[len(offers)-1]
}
