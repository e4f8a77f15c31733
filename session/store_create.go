package session

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/folders"
)

// create makes a paused take for each seed of a planned order, which came in at that time.
func (s *store) create(order Order, plan Plan, setup Setup, ordered time.Time) ([]Take, error) {
	recipe, sources, err := nameInputs(plan.Recipe)
	if err != nil {
		return nil, err
	}
	r := record{Origins: s.origins(sources), NoMetadata: order.NoMetadata, Take: Take{
		Status: Paused, Recipe: recipe, Preset: order.Preset, Setup: setup, Likeness: plan.Likeness,
		Steps: plan.Steps, PauseAfter: order.PauseAfter, SecondsLeft: plan.SecondsUntil(order.PauseAfter),
		Warnings: plan.Warnings, Batch: order.Batch,
	}}
	if plan.Difference == "" && order.Recipe.MadeBy.Manifest != nil {
		r.Replays = order.Recipe.MadeBy
	}
	var takes []Take
	for range max(1, order.Seeds) {
		if r.folder, err = s.takes.Add(); err != nil {
			return nil, fmt.Errorf("cannot keep the take: %w; set H3STUDIO_HOME to a folder that can be written", err)
		}
		r.ID, r.Created = r.folder.ID(), time.Now().Truncate(time.Second)
		if order.Seeds > 1 {
			r.Group = cmp.Or(r.Group, r.ID)
		}
		if err := r.fillFolder(sources, ordered); err != nil {
			return nil, errors.Join(err, r.folder.Remove())
		}
		for name := range sources {
			sources[name] = r.folder.Path(name) // the next take can link to this one's copy
		}
		takes = append(takes, r.view())
		r.Recipe.Seed++
		ordered = time.Now()
	}
	return takes, nil
}

// fillFolder writes the record last, since it is what makes the folder a take.
func (r *record) fillFolder(sources map[string]string, ordered time.Time) error {
	for name, source := range sources {
		if err := r.folder.Keep(source, name); err != nil {
			return err
		}
	}
	r.Receipt.Phases = map[Phase]engine.Cost{Preparing: {Seconds: time.Since(ordered).Seconds()}}
	return r.write()
}

// nameInputs returns the recipe with the paths that a take gives its copies, and each one's source.
func nameInputs(recipe Recipe) (named Recipe, sources map[string]string, err error) {
	sources = map[string]string{}
	named = recipe.WithPaths(func(path string) string {
		path = absolute(path)
		name, nameErr := folders.InputName(path)
		sources[name] = path
		err = cmp.Or(err, nameErr)
		return name
	})
	return named, sources, err
}

// origins traces sources that are another take's copies back to the user's files.
func (s *store) origins(sources map[string]string) map[string]string {
	origins := map[string]string{}
	for name, source := range sources {
		origins[name] = source
		if folder, copied, found := s.takes.Owner(source); found {
			if r, err := readRecord(folder); err == nil {
				origins[name] = cmp.Or(r.Origins[filepath.ToSlash(copied)], source)
			}
		}
	}
	return origins
}
