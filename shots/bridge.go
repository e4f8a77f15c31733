package shots

import (
	"context"
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/engine"
)

// CheckBridge says why the film would not show a bridge from one of a shot's takes to the next shot.
func (l *List) CheckBridge(ctx context.Context, name, id string) error {
	b, err := l.read(ctx)
	if err != nil {
		return err
	}
	i, source, err := b.findTake(name, id)
	if err != nil {
		return err
	}
	return b.checkBridge(i, source)
}

func (b *snapshot) checkBridge(i int, source Take) error {
	switch s := b.shots[i]; {
	case i+1 == len(b.shots):
		return fmt.Errorf("no shot follows %q: add one to bridge to", s.Name)
	case b.shots[i+1].Continues:
		return fmt.Errorf("%q continues %q, so there is no cut to bridge", b.shots[i+1].Name, s.Name)
	case source.entry.Frames != 0:
		return fmt.Errorf("take %s has a bridge already: bridge from the take that it edits", source.ID)
	case s.Out != 0 || b.shots[i+1].In != 0:
		return errors.New("a bridge joins the end of one take to the start of the next: remove the trim between them")
	case b.file.LipSync != "":
		return errors.New("a bridge would move the later shots against the list's lip_sync: add a shot in its place")
	}
	return nil
}

// checkJoin says why a take of shot i that ends in a bridge no longer leads into the next shot, or returns "".
// That shot must be resolved, unless it continues.
func (b *snapshot) checkJoin(i int, take Take) string {
	into := take.entry.Into
	if into == "" {
		return ""
	}
	if i+1 < len(b.shots) {
		if next := b.shots[i+1]; !next.Continues && next.In == 0 && next.opening(next.Chosen) == next.opening(into) {
			return ""
		}
	}
	return fmt.Sprintf("its bridge leads into the start of take %s, which no longer follows", into)
}

// opening returns the take that made the first frames of another. An edit may leave those to its source.
func (s Shot) opening(id string) string {
	for range s.Takes {
		take, _ := s.Find(id)
		e := take.Recipe.Edit
		if e.BridgeTo.Frames == 0 && e.Only != engine.SoundStream && e.Range.Start == 0 && e.Upscale == 0 {
			break
		}
		id = e.Source.Take
	}
	return id
}
