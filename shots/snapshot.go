package shots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/jsonfile"
	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/internal/userfile"
	"github.com/h3studio/h3studio/session"
)

// An overlap is one frame more than a multiple of chunkFrames.
const chunkFrames = 17

const trimBeforeTrack = "what is trimmed off would be heard before the list's lip_sync begins"

// A snapshot is a list with its record, and the state of each shot that follows from the two.
type snapshot struct {
	text   string
	file   file
	record record
	shots  []Shot
	// width and height are the canvas of every shot. Zero stands for the model's own.
	width, height int
	// frames is the film's length as planned.
	frames int
	// renamed means that the record has followed a shot to a new name.
	renamed bool
}

func (l *List) read(ctx context.Context) (b snapshot, err error) {
	if b.text, b.file, err = readFile(l.path); err != nil {
		return b, err
	}
	if err := jsonfile.ReadIfThere(l.recordPath(), &b.record); err != nil {
		return b, fmt.Errorf("%w; without that file the list starts afresh, and its takes stay in the history", err)
	}
	library, err := l.session.Presets(ctx)
	if err != nil {
		return b, err
	}
	model, weights := l.session.Info().Model, newWeightsChecker(l.session)
	var faults []error
	for i, written := range b.file.Shots {
		s := Shot{Name: written.Name, Prompt: written.Prompt, WindowPrompts: written.WindowPrompts, Continues: written.Continues}
		s.In, s.Out, s.Own = FrameAt(written.In), FrameAt(written.Out), written.inputs(l.dir())
		s.want.Model = model.Name
		var invalid error
		s.Order, invalid = b.file.order(written, l.dir(), library)
		l.dir().leaveLoRANames(s.Recipe.LoRAs)
		if s.Continues && written.frames() == 0 { // its first frame is the last of the shot before
			s.Recipe.Frames = session.RoundFrames(cmp.Or(s.Recipe.Frames, model.Frames)) - 1
		}
		s.Planned = s.length(model)
		first, end := s.SpanOf(Take{})
		if b.file.LipSync != "" {
			s.Recipe.LipSyncStart = float64(b.frames-first) / session.FPS
			if first > b.frames {
				invalid = errors.New(trimBeforeTrack + ": lower `in`")
			}
		}
		b.frames += end - first
		if invalid == nil {
			s.want.Recipe, invalid = l.fingerprint(s.Recipe)
		}
		if b.file.seed(written) == randomSeed {
			s.Recipe.Seed = session.RandomSeed()
		} else if written.Seed == nil {
			s.Recipe.Seed += 1000 * uint64(i) // the same noise would give every shot the same layout
		}
		if s.Takes, err = l.takesOf(ctx, s, &b); err != nil {
			return b, err
		}
		b.shots, faults = append(b.shots, s), append(faults, cmp.Or(invalid, s.checkTrim()))
	}
	// A shot depends on the one before if it continues that, and on the next if it bridges to that.
	for end := len(b.shots); end > 0; {
		first := end - 1
		for b.shots[first].Continues {
			first--
		}
		for i := first; i < end; i++ {
			b.resolve(ctx, i, faults[i], weights)
		}
		end = first
	}
	l.chooseCanvas(ctx, &b)
	return b, ctx.Err()
}

// length is the frames that a take of the shot has.
func (s Shot) length(model session.About) int {
	if s.Continues {
		return s.Recipe.Frames
	}
	return session.RoundFrames(cmp.Or(s.Recipe.Frames, model.Frames))
}

// chooseCanvas gives all shots of a list with no size one canvas, so that they can be joined. It is that of the
// takes that are current, or else has the shape of the earliest first frame.
func (l *List) chooseCanvas(ctx context.Context, b *snapshot) {
	b.width, b.height = b.file.Width, b.file.Height
	if b.width != 0 || b.height != 0 {
		return
	}
	isCurrent := func(s Shot) bool { return s.State == Ready || s.State == Unfinished }
	hasPicture := func(s Shot) bool { return !s.Continues && s.Recipe.CanvasPicture() != "" }
	if i := slices.IndexFunc(b.shots, isCurrent); i >= 0 {
		made := b.shots[i].Take().Recipe
		b.width, b.height = made.Width, made.Height
	} else if i := slices.IndexFunc(b.shots, hasPicture); i >= 0 {
		info, _ := media.Probe(ctx, b.shots[i].Recipe.CanvasPicture()) // its plan reports an error
		if info.Width > 0 {
			b.width, b.height = l.session.CanvasFor(info.Width, info.Height)
		}
	}
	for i := range b.shots {
		b.shots[i].Recipe.Width, b.shots[i].Recipe.Height = b.width, b.height
	}
}

// takesOf returns the takes that the session has for a shot: those made under its name and, in case
// it was renamed, those of its recipe whose own shot is gone.
func (l *List) takesOf(ctx context.Context, s Shot, b *snapshot) ([]Take, error) {
	takes := []Take{}
	for i := range b.record.Takes {
		e := &b.record.Takes[i]
		orphan := !slices.ContainsFunc(b.file.Shots, func(other shot) bool { return other.Name == e.Shot })
		if orphan && s.want.Recipe != "" && (e.Made.Recipe == s.want.Recipe || e.Kept.Recipe == s.want.Recipe) {
			e.Shot = s.Name
			b.renamed = true
		}
		if e.Shot != s.Name {
			continue
		}
		take, err := l.session.Take(ctx, e.ID)
		if err != nil && !errors.Is(err, session.ErrNoTake) {
			return nil, fmt.Errorf("shot %q: %w", s.Name, err)
		}
		if err == nil && nameOf(take) == e.takeName {
			takes = append(takes, Take{Take: take, entry: e})
		}
	}
	return takes, nil
}

// resolve finds what shot i wants of a take, which of its takes is chosen, and its state.
func (b *snapshot) resolve(ctx context.Context, i int, invalid error, weights weightsChecker) {
	s, before := &b.shots[i], Shot{}
	if s.Continues {
		before = b.shots[i-1]
	}
	written := s.want
	switch {
	case invalid != nil || s.Continues && before.State != Ready && before.State != Unfinished:
		s.want = inputs{}
	case s.Continues:
		s.want.After = nameOf(before.Take().Take)
		_, end := before.Span()
		s.want.AfterFrames = unless(end, before.Take().Recipe.Length())
		s.Recipe.Extend = session.Extension{Take: before.Chosen, Frames: s.want.AfterFrames, NewOnly: true}
		if s.want.AfterFrames > 0 && end < cmp.Or(s.Recipe.Overlap, engine.DefaultOverlap) {
			s.Recipe.Overlap = (end-1)/chunkFrames*chunkFrames + 1
		}
	}
	for j := range s.Takes {
		take := &s.Takes[j]
		if take.entry.matches(s.want) {
			var err error
			take.whyStale, err = weights.difference(ctx, *s, *take)
			invalid = cmp.Or(invalid, err)
		} else {
			take.whyStale = cmp.Or(take.entry.Kept, take.entry.Made).difference(written, before.Name)
		}
		take.whyStale = cmp.Or(take.whyStale, b.checkJoin(i, *take))
		take.Stale = take.whyStale != ""
	}
	if len(s.Takes) > 0 {
		s.Chosen = slices.MaxFunc(s.Takes, func(a, b Take) int {
			return cmp.Or(a.priority()-b.priority(), a.entry.Rank-b.entry.Rank)
		}).ID
	}
	switch chosen := s.Take(); {
	case invalid != nil:
		s.State, s.Why = Faulty, invalid.Error()
		s.want = inputs{}
	case s.Chosen == "":
		s.State = Unmade
	case chosen.Stale:
		s.State, s.Why = Stale, chosen.whyStale
	case chosen.Status == session.Done:
		s.State = Ready
	default:
		s.State = Unfinished
	}
}

// priority comes before rank, so that giving up on a new take brings back the one that it was to replace.
func (t Take) priority() int {
	switch {
	case t.Stale:
		return 0
	case t.Status == session.Cancelled || t.Status == session.Failed:
		return 1
	}
	return 2
}

// difference says why a take that was made from in is not what a shot wants.
func (in inputs) difference(want inputs, before string) string {
	switch {
	case in.Model != want.Model:
		return "it was made with another model, " + in.Model
	case in.Recipe != want.Recipe || before == "":
		return "its prompt, inputs or settings have changed"
	}
	return fmt.Sprintf("it continues %q, which has changed", before)
}

func (b *snapshot) find(name string) (int, error) {
	var names []string
	for i, s := range b.shots {
		if s.Name == name {
			return i, nil
		}
		names = append(names, s.Name)
	}
	return 0, fmt.Errorf("there is no shot %q%s; the shots are %q", name, userfile.Hint(name, names), names)
}

// update hands change the list as it stands, with no other process changing it meanwhile.
func (l *List) update(ctx context.Context, change func(*snapshot) error) error {
	return l.locked(func() error {
		b, err := l.read(ctx)
		if err == nil && b.renamed {
			err = jsonfile.Write(l.recordPath(), &b.record)
		}
		if err != nil {
			return err
		}
		return change(&b)
	})
}

// checkCanStart says why a shot can have no new take yet.
func (b *snapshot) checkCanStart(i int) error {
	switch s := b.shots[i]; {
	case s.State == Faulty:
		return fmt.Errorf("shot %q: %s", s.Name, s.Why)
	case s.Continues && b.shots[i-1].State != Ready:
		before := b.shots[i-1]
		return fmt.Errorf("shot %q continues %q, which is %s: run the list first", s.Name, before.Name, before.State)
	}
	return nil
}

// checkReady explains the first shot that is not ready.
func (b *snapshot) checkReady() error {
	for _, s := range b.shots {
		take := s.Take()
		switch s.State {
		case Ready:
		case Faulty:
			return fmt.Errorf("shot %q: %s", s.Name, s.Why)
		case Stale:
			return fmt.Errorf("shot %q is stale, since %s: run the list, or choose take %s to keep it",
				s.Name, s.Why, take.ID)
		case Unmade:
			return fmt.Errorf("shot %q has no take yet: run the list", s.Name)
		default:
			return fmt.Errorf("shot %q: %w", s.Name, notDoneError(take.Take))
		}
	}
	return nil
}

func notDoneError(take session.Take) error {
	if take.Status == session.Failed {
		return fmt.Errorf("take %s failed: %s", take.ID, take.Error)
	}
	return fmt.Errorf("take %s is %s: run the list to finish it", take.ID, take.Status)
}
