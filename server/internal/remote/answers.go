package remote

import (
	"fmt"

	"github.com/h3studio/h3studio/server/internal/intake"
	"github.com/h3studio/h3studio/session"
)

// mostPresets is more than a comparison's sheet can show.
const mostPresets = 64

func (r request) hello() (greeting, error) {
	takes, err := r.session.Takes(r.ctx, session.Filter{})
	return greeting{protocol, r.session.Info(), takes}, err
}

func (r request) resolve(recipe session.Recipe) (session.Recipe, error) {
	return r.intake.Resolve(r.ctx, r.intake.WithSharedWeights(recipe))
}

func (r request) plan() (session.Plan, error) {
	recipe, err := r.resolve(r.Order.Recipe)
	if err != nil {
		return session.Plan{}, err
	}
	return r.session.Plan(r.ctx, recipe)
}

// inputPicture plans again, since an Input that a client sent could name any file, at any size.
func (r request) inputPicture() (picture, error) {
	plan, err := r.plan()
	if err != nil {
		return nil, err
	}
	if r.Number < 0 || r.Number >= len(plan.Inputs) {
		return nil, fmt.Errorf("the recipe has no input %d", r.Number)
	}
	return packExactly(r.session.InputPicture(r.ctx, plan.Inputs[r.Number]))
}

func (r request) pieces() ([]string, error) {
	if err := intake.CheckPrompt(r.Text); err != nil {
		return nil, err
	}
	return r.session.Pieces(r.ctx, r.Text)
}

func (r request) canvasFor() ([2]int, error) {
	width, height := r.session.CanvasFor(r.Size[0], r.Size[1])
	return [2]int{width, height}, nil
}

func (r request) submit() ([]session.Take, error) {
	release, err := r.intake.Reserve(r.ctx, max(1, r.Order.Seeds), 0)
	if err != nil {
		return nil, err
	}
	defer release()
	if r.Order.Recipe, err = r.resolve(r.Order.Recipe); err != nil {
		return nil, err
	}
	return r.session.Submit(r.ctx, r.Order)
}

func (r request) resume() error {
	take, err := r.session.Take(r.ctx, r.ID)
	if err != nil {
		return err
	}
	if !take.Status.Active() {
		release, err := r.intake.Reserve(r.ctx, 1, 0)
		if err != nil {
			return err
		}
		defer release()
	}
	return r.session.Resume(r.ctx, r.ID, r.Number)
}

func (r request) contest() (contest session.Contest, err error) {
	if contest = r.Contest; len(contest.Presets) > mostPresets {
		return contest, fmt.Errorf("this server compares up to %d presets, not %d", mostPresets, len(contest.Presets))
	}
	contest.Recipe, err = r.resolve(contest.Recipe)
	return contest, err
}

func (r request) planComparison() (session.Comparison, error) {
	contest, err := r.contest()
	if err != nil {
		return session.Comparison{}, err
	}
	return r.session.PlanComparison(r.ctx, contest)
}

func (r request) compare() (session.Comparison, error) {
	planned, err := r.planComparison()
	if err != nil {
		return session.Comparison{}, err
	}
	needed := 0
	eachTake(&planned, func(take *session.Take) {
		if take.Status != session.Done && !take.Status.Active() {
			needed++
		}
	})
	release, err := r.intake.Reserve(r.ctx, needed, 0)
	if err != nil {
		return session.Comparison{}, err
	}
	defer release()
	return r.session.Compare(r.ctx, planned.Contest)
}

func eachTake(c *session.Comparison, visit func(*session.Take)) {
	visit(&c.OtherSeed)
	for _, entry := range c.Entries {
		for i := range entry.Takes {
			visit(&entry.Takes[i])
		}
	}
}
