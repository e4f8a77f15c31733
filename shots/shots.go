// Package shots makes a long piece out of takes, so that one bad part can be redone alone. A list is
// a TOML file that users write, and it runs on any session.
package shots

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/session"
)

// A List is a shot list on a session. Each call reads its file anew, so that may be edited at any
// time. It is safe for concurrent use.
type List struct {
	session session.Session
	path    string
	// contents remembers the hashes of inputs, by their stamps.
	contents sync.Map
}

// Open returns the list in a file, which it does not read yet.
func Open(s session.Session, path string) *List {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	return &List{session: s, path: path}
}

// Path returns the list's file.
func (l *List) Path() string { return l.path }

func (l *List) dir() folder { return folder(filepath.Dir(l.path)) }

// State says where a shot stands.
type State string

// The states. A list can be exported once every shot is Ready.
const (
	Unmade State = "unmade"
	// Unfinished means that the chosen take is queued, running or was stopped.
	Unfinished State = "unfinished"
	Ready      State = "ready"
	// Stale means that the takes were made from a prompt, settings, inputs or weights that have since changed.
	Stale State = "stale"
	// Faulty means that the shot names a file or a preset that is not there, or asks for what cannot be.
	Faulty State = "faulty"
)

// A Shot is one of a list's, as it stands.
type Shot struct {
	Name string `json:"name"`
	// Continues means that it starts from the end of the shot before.
	Continues bool  `json:"continues,omitempty"`
	State     State `json:"state"`
	// Why explains a stale or a faulty shot.
	Why string `json:"why,omitempty"`
	// Prompt and WindowPrompts are as written, without what the character adds.
	Prompt        string   `json:"prompt"`
	WindowPrompts []string `json:"-"`
	// In and Out trim the shot to those frames of its take. An Out of zero is the take's end.
	In  int `json:"in_frame,omitempty"`
	Out int `json:"out_frame,omitempty"`
	// Planned is the frames that a new take would have.
	Planned int `json:"-"`
	// Own are its inputs without the character's.
	Own Inputs `json:"-"`
	// Order is what a new take would be made from.
	session.Order
	// Takes are from the oldest, and Chosen is the ID of one if there are any.
	Takes  []Take `json:"takes"`
	Chosen string `json:"chosen,omitempty"`

	// want is zero while the shot is faulty, or the shot before has no take to continue.
	want inputs
}

// A Take is one that was made for a shot.
type Take struct {
	session.Take
	Stale bool `json:"stale,omitempty"`

	entry    *entry
	whyStale string
}

// Take returns the chosen take, which is zero if there is none.
func (s Shot) Take() Take {
	take, _ := s.Find(s.Chosen)
	return take
}

// Find returns one of the shot's takes.
func (s Shot) Find(id string) (take Take, found bool) {
	if i := slices.IndexFunc(s.Takes, func(t Take) bool { return t.ID == id }); i >= 0 {
		return s.Takes[i], true
	}
	return Take{}, false
}

// Windows divides the frames that a new take would have.
func (s Shot) Windows() []session.Window {
	r := session.Recipe{Frames: s.Planned, Window: s.Recipe.Window}
	r.Overlap, r.Extend.NewOnly = cmp.Or(s.Recipe.Overlap, engine.DefaultOverlap), s.Continues
	return r.Windows()
}

// Shots returns the list as it stands.
func (l *List) Shots(ctx context.Context) ([]Shot, error) {
	b, err := l.read(ctx)
	return b.shots, err
}
