package shots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/h3studio/h3studio/internal/jsonfile"
	"github.com/h3studio/h3studio/session"
)

// Redo queues more takes of a shot, with new seeds. The first of them becomes the chosen one,
// unless they are drafts, which pause after so many steps and replace no current take until chosen.
func (l *List) Redo(ctx context.Context, name string, count, pauseAfter int) (takes []session.Take, err error) {
	err = l.update(ctx, func(b *snapshot) error {
		i, err := b.find(name)
		if err != nil {
			return err
		}
		if err := b.checkCanStart(i); err != nil {
			return err
		}
		b.shots[i].PauseAfter = pauseAfter
		takes, err = l.submit(ctx, b, b.shots[i], count)
		return err
	})
	return takes, err
}

func (l *List) submit(ctx context.Context, b *snapshot, s Shot, count int) ([]session.Take, error) {
	if err := l.checkRecord(b); err != nil {
		return nil, err
	}
	s.Seeds = count
	for _, take := range s.Takes {
		if !take.Stale {
			s.Recipe.Seed = max(s.Recipe.Seed, take.Recipe.Seed+1)
		}
	}
	takes, err := l.session.Submit(ctx, s.Order)
	if err != nil {
		return nil, fmt.Errorf("shot %q: %w", s.Name, err)
	}
	return takes, l.recordTakes(ctx, b, s, takes)
}

// checkRecord writes the record before any work, which could otherwise go unrecorded.
func (l *List) checkRecord(b *snapshot) error {
	if err := jsonfile.Write(l.recordPath(), &b.record); err != nil {
		return fmt.Errorf("%w; a list must be in a folder that can be written", err)
	}
	return nil
}

// Edit queues an order that edits one of a shot's takes. The new take fits the shot as its source does, and
// replaces no take until it is chosen. If it is a bridge, the shot ends where the second clip begins.
func (l *List) Edit(ctx context.Context, name string, order session.Order) (take session.Take, err error) {
	err = l.update(ctx, func(b *snapshot) error {
		edit := order.Recipe.Edit
		i, source, err := b.findTake(name, edit.Source.Take)
		if err != nil {
			return err
		}
		if edit.BridgeTo.Take != "" {
			err = b.checkBridge(i, source)
		}
		if err = cmp.Or(err, l.checkRecord(b)); err != nil {
			return err
		}
		takes, err := l.session.Submit(ctx, order)
		if err != nil {
			return err
		}
		take = takes[0]
		e := *source.entry
		e.takeName, e.Rank = nameOf(take), b.record.lowestRank()-1
		if edit.BridgeTo.Take != "" {
			e.Frames = take.Recipe.Length() - take.Recipe.Edit.BridgeTo.Frames
			e.Into = take.Recipe.Edit.BridgeTo.Take
		}
		b.record.Takes = append(b.record.Takes, e)
		return l.saveRecord(ctx, b, name, takes)
	})
	return take, err
}

// findTake returns the place of a shot, and one of its takes.
func (b *snapshot) findTake(name, id string) (int, Take, error) {
	i, err := b.find(name)
	if err != nil {
		return 0, Take{}, err
	}
	if take, found := b.shots[i].Find(id); found {
		return i, take, nil
	}
	return 0, Take{}, fmt.Errorf("take %s was not made for the shot %q: choose one of its own", id, name)
}

// recordTakes lists takes as a shot's, ranked from the first.
func (l *List) recordTakes(ctx context.Context, b *snapshot, s Shot, takes []session.Take) error {
	rank := b.record.nextRank() + len(takes)
	if s.PauseAfter > 0 {
		rank = b.record.lowestRank()
	}
	for i, take := range takes {
		e := entry{Shot: s.Name, takeName: nameOf(take), Made: s.want, choice: choice{Rank: rank - 1 - i}}
		b.record.Takes = append(b.record.Takes, e)
	}
	return l.saveRecord(ctx, b, s.Name, takes)
}

// saveRecord writes the record, and notes on a shot's new takes whose they are.
func (l *List) saveRecord(ctx context.Context, b *snapshot, shot string, takes []session.Take) error {
	err := jsonfile.Write(l.recordPath(), &b.record)
	for _, take := range takes {
		if take.Note == "" { // the note also keeps it from being pruned
			err = errors.Join(err, l.session.Annotate(ctx, take.ID, filepath.Base(l.path)+": "+shot))
		}
	}
	return err
}

// Choose makes one of a shot's takes the chosen one. A stale take is accepted for the shot as it now is.
func (l *List) Choose(ctx context.Context, name, id string) error {
	take, err := l.session.Take(ctx, id)
	if err != nil {
		return err
	}
	return l.update(ctx, func(b *snapshot) error {
		i, own, err := b.findTake(name, take.ID)
		if err != nil {
			return err
		}
		switch s := b.shots[i]; {
		case take.Status == session.Cancelled || take.Status == session.Failed:
			return fmt.Errorf("take %s is %s: resume it first", take.ID, take.Status)
		case s.want == inputs{}:
			return b.checkCanStart(i)
		case own.Stale:
			e := own.entry
			e.Kept = s.want
			if b.checkJoin(i, own) != "" {
				e.Into = ""
			}
			if e.KeptWith, err = l.session.Maker(ctx, weightsOf(s.Recipe)); err != nil {
				return err
			}
		}
		own.entry.Rank = b.record.nextRank()
		return jsonfile.Write(l.recordPath(), &b.record)
	})
}
