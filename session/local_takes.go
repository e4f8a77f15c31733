package session

import (
	"context"
	"fmt"
	"time"

	"github.com/h3studio/h3studio/presets"
)

const maxSeeds = 100

// Submit implements Session.
func (l *Local) Submit(ctx context.Context, order Order) ([]Take, error) {
	takes, err := l.Create(ctx, order)
	if err != nil {
		return nil, err
	}
	for i, take := range takes {
		if takes[i], err = l.queue.enqueue(take.ID); err != nil {
			return nil, err
		}
	}
	return takes, nil
}

// Create is Submit, but leaves the takes paused before their first step, for Run.
func (l *Local) Create(ctx context.Context, order Order) ([]Take, error) {
	if order.Seeds < 0 || order.Seeds > maxSeeds {
		return nil, fmt.Errorf("a seed hunt takes 1 to %d seeds, not %d", maxSeeds, order.Seeds)
	}
	if order.PauseAfter < 0 {
		return nil, fmt.Errorf("a take cannot pause after %d steps", order.PauseAfter)
	}
	ordered := time.Now()
	plan, err := l.planner.planExactly(ctx, order.Recipe.WithPaths(absolute))
	if err != nil {
		return nil, err
	}
	return l.store.create(order, plan, l.options.Setup, ordered)
}

// Pause implements Session.
func (l *Local) Pause(_ context.Context, id string) error { return l.queue.pause(id) }

// Resume implements Session.
func (l *Local) Resume(_ context.Context, id string, pauseAfter int) error {
	return l.queue.resume(id, pauseAfter)
}

// Cancel implements Session.
func (l *Local) Cancel(_ context.Context, id string) error { return l.queue.cancel(id) }

// Change implements Session.
func (l *Local) Change(ctx context.Context, id string, speed presets.Speed) error {
	r, err := l.store.get(id)
	if err != nil {
		return err
	}
	if err := r.canChange(speed); err != nil {
		return err
	}
	plan, err := l.planner.plan(ctx, r.Setup, r.recipeWithChange(speed))
	if err != nil {
		return err
	}
	return l.queue.changeSpeed(id, plan.Recipe.SpeedAt(r.nextStep()), plan)
}

// Queued implements Session.
func (l *Local) Queued(context.Context) ([]Take, error) { return l.queue.list(), nil }

// Move implements Session.
func (l *Local) Move(_ context.Context, id string, by int) error { return l.queue.move(id, by) }

// Take implements Session.
func (l *Local) Take(_ context.Context, id string) (Take, error) {
	r, err := l.store.get(id)
	return r.view(), err
}

// Takes implements Session.
func (l *Local) Takes(ctx context.Context, filter Filter) ([]Take, error) {
	return l.store.list(ctx, filter)
}

// Star implements Session.
func (l *Local) Star(_ context.Context, id string, starred bool) error {
	return l.queue.mark(id, func(m *marks) { m.Starred = starred })
}

// Annotate implements Session.
func (l *Local) Annotate(_ context.Context, id, note string) error {
	return l.queue.mark(id, func(m *marks) { m.Note = note })
}

// Trash implements Session.
func (l *Local) Trash(_ context.Context, id string, trashed bool) error {
	return l.queue.mark(id, func(m *marks) { m.Trashed = trashed })
}

// Delete implements Session.
func (l *Local) Delete(ctx context.Context, id string) error {
	if err := l.store.checkUnused(ctx, id); err != nil {
		return err
	}
	return l.ForceDelete(ctx, id)
}

// ForceDelete implements Session.
func (l *Local) ForceDelete(ctx context.Context, id string) error {
	folder, err := l.store.find(id)
	if err != nil {
		return err
	}
	if err := l.queue.cancelAndWait(ctx, folder.ID()); err != nil {
		return err
	}
	return l.store.delete(folder)
}

// Reopen implements Session.
func (l *Local) Reopen(ctx context.Context, path string) (Recipe, error) {
	return l.store.reopen(ctx, path)
}

// Prompts implements Session.
func (l *Local) Prompts(ctx context.Context) ([]string, error) { return l.store.recentPrompts(ctx) }

// Prune makes room. It spares takes that are queued, running or unreadable, and those that Delete keeps.
// With an error it returns what it had deleted by then.
func (l *Local) Prune(ctx context.Context, pruning Pruning) (Pruned, error) {
	return l.store.prune(ctx, pruning)
}

// DiskUse measures the home. It looks at every file, which takes a moment.
func (l *Local) DiskUse(ctx context.Context) (DiskUse, error) { return l.store.diskUse(ctx) }
