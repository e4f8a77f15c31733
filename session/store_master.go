package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/disk"
)

// masterFolder stands for a finished take's uncompressed clip. It is made when the take is first
// extended or edited, out of links to the take's own files.
const masterFolder = "master"

// resolveSources gives a recipe the paths of the takes that it extends or edits.
func (s *store) resolveSources(model *engine.Model, setup Setup, recipe *Recipe) (warnings []string, err error) {
	for _, source := range []struct {
		take, path *string
		use        sourceUse
		flag       string
	}{
		{&recipe.Extend.Take, &recipe.Extend.Path, extending, "--extend"},
		{&recipe.Edit.Source.Take, &recipe.Edit.Source.Path, editing, "--edit"},
		{&recipe.Edit.BridgeTo.Take, &recipe.Edit.BridgeTo.Path, editing, "--bridge-to"},
	} {
		if *source.take != "" && filepath.Base(*source.path) == masterFolder && !disk.Exists(*source.path) {
			return nil, fmt.Errorf("the recipe needs a take that is not here, which was number %s: "+
				"name its clip with %s", *source.take, source.flag)
		}
		if *source.take == "" || *source.path != "" {
			continue
		}
		r, err := s.getFinished(*source.take, source.use.done+" yet")
		if err != nil {
			return nil, err
		}
		*source.take, *source.path = r.ID, r.folder.Path(clipFile)
		fallback := "so it is " + source.use.fromClip + " from its compressed clip"
		switch {
		case !r.decodesWith(model, setup.portable().Model):
			warnings = append(warnings, fmt.Sprintf("take %s was made with another model, %s", r.ID, fallback))
		case !r.folder.Has(stateFile):
			warnings = append(warnings, fmt.Sprintf("take %s has lost its %s, %s", r.ID, stateFile, fallback))
		default:
			*source.path = r.folder.Path(masterFolder)
			if err := r.writeMaster(); err != nil {
				return nil, fmt.Errorf("take %s cannot be %s (%w): %s its clip, %s, instead",
					r.ID, source.use.done, err, source.use.verb, r.folder.Path(clipFile))
			}
		}
	}
	return warnings, nil
}

// A sourceUse has the words for what is done with a take.
type sourceUse struct{ verb, done, fromClip string }

var (
	extending = sourceUse{verb: "extend", done: "extended", fromClip: "continued"}
	editing   = sourceUse{verb: "edit", done: "edited", fromClip: "edited"}
)

// decodesWith reports whether a model has the VAEs that made a take. The first release recorded none, so for its
// takes their paths count.
func (r *record) decodesWith(model *engine.Model, source engine.Source) bool {
	made, theirs := r.Receipt.Maker(), r.Setup.Model
	if made.Manifest != nil {
		return model.SharesVAEs(made)
	}
	return theirs.VideoVAE == source.VideoVAE && (theirs.Dir == source.Dir || model.SharesVAEs(made))
}

func (r *record) writeMaster() error {
	if _, err := r.result(soundFile); err != nil || r.folder.Has(masterFolder) {
		return err
	}
	partial := disk.Partial(string(r.folder))
	if err := os.Mkdir(partial, 0o755); err != nil {
		return err
	}
	err := engine.WriteMaster(partial, r.recipe(), string(r.folder), r.folder.Path(stateFile), r.folder.Path(soundFile))
	if err == nil {
		err = disk.Rename(partial, r.folder.Path(masterFolder))
	}
	if r.folder.Has(masterFolder) { // another process may have been quicker
		err = nil
	}
	return errors.Join(err, os.RemoveAll(partial))
}
