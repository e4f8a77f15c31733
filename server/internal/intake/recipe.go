package intake

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/userfile"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/server/internal/reply"
	"github.com/h3studio/h3studio/session"
)

// These bound the work and the memory of a recipe that the engine would accept.
const (
	// maxInputs is well over what the engine takes, but stops a request from having thousands validated.
	maxInputs = 64
	// maxFrames is ten minutes.
	maxFrames = 10 * 60 * session.FPS
	// A reference is enlarged no further than the released model's own settings do.
	maxReferenceEdge   = 2048
	maxReferencePixels = 768 * 1344
)

// Resolve returns a client's recipe with paths that the session may open: uploads, and files in the
// shared folder. It refuses any other.
func (in *Intake) Resolve(ctx context.Context, recipe session.Recipe) (session.Recipe, error) {
	err := CheckLength(recipe)
	if recipe.ReferenceImageShortEdge > maxReferenceEdge || recipe.CanvasMaxPixels > maxReferencePixels {
		err = reply.Invalid("recipe",
			"this server takes a reference_image_short_edge up to %d and canvas_max_pixels up to %d",
			maxReferenceEdge, maxReferencePixels)
	}
	count := len(recipe.LoRAs)
	recipe.WithPaths(func(string) string { count++; return "" })
	if count > maxInputs {
		err = reply.Invalid("recipe", "the recipe names %d files, and this server takes %d: remove some",
			count, maxInputs)
	}
	through := func(admit func(string) (string, error)) func(string) string {
		return func(path string) string {
			if err == nil {
				path, err = admit(path)
			}
			return path
		}
	}
	recipe = recipe.WithPaths(through(func(path string) (string, error) { return in.Admit(ctx, path) }))
	recipe = recipe.WithWeights(through(func(path string) (string, error) { return in.admitWeights(ctx, path) }))
	return recipe, err
}

// CheckLength refuses a take that would hold the queue for too long.
func CheckLength(recipe session.Recipe) error {
	if recipe.Window > 0 && recipe.Frames > session.RoundFrames(maxFrames) {
		return reply.Invalid("seconds",
			"the take has %d frames, and this server makes up to %d (10 minutes): "+
				"make it in parts, each extending the last", recipe.Frames, maxFrames)
	}
	return nil
}

// WithSharedWeights names by its file name each of a studio's weights that is not in the shared
// folder. Weights are too large to send, so the operator keeps copies there.
func (in *Intake) WithSharedWeights(ctx context.Context, recipe session.Recipe) session.Recipe {
	return recipe.WithWeights(func(path string) string {
		if _, err := in.admitWeights(ctx, path); err != nil {
			return filepath.Base(path)
		}
		return path
	})
}

// recentTakes bounds the search for a turbo take, since a studio plans at every pause in typing.
const recentTakes = 1000

// admitWeights also lets a turbo take be made again, whose recipe names a LoRA that the engine found by itself.
func (in *Intake) admitWeights(ctx context.Context, path string) (string, error) {
	shared, err := in.confine(path)
	if err == nil || !filepath.IsAbs(path) {
		return shared, err
	}
	takes, _ := in.session.Takes(ctx, session.Filter{Limit: recentTakes}) // without them the refusal stands
	for _, take := range takes {
		findsLoRA := take.Recipe.Turbo || take.Recipe.Distilled == presets.PDD
		if loras := take.Recipe.LoRAs; findsLoRA && len(loras) > 0 && loras[len(loras)-1].Path == path {
			return path, nil
		}
	}
	return "", err
}

// Admit is Resolve for one input.
func (in *Intake) Admit(ctx context.Context, path string) (string, error) {
	if in.isUpload(path) {
		return path, nil
	}
	path, err := in.confine(path)
	if err != nil {
		return "", err
	}
	return path, reply.BadRequest(validate(ctx, path))
}

// confine returns the full path of something in the shared folder. Its refusal is the same whether
// or not the path exists, so that it tells nothing of the rest of the disk.
func (in *Intake) confine(name string) (string, error) {
	path := name
	if scheme, _, isURL := strings.Cut(name, "://"); isURL {
		parsed, err := url.Parse(name)
		if err != nil || !strings.EqualFold(scheme, "file") || cmp.Or(parsed.Host, "localhost") != "localhost" {
			return "", reply.Refuse(http.StatusBadRequest, "url_not_fetched",
				"this server fetches no URLs, such as %.100q: upload the file, or send it as a data URL", name)
		}
		path = userfile.FromURL(parsed)
	}
	if in.shared == "" {
		return "", reply.Refuse(http.StatusForbidden, "file_not_allowed",
			"this server opens none of its own files, such as %.200q: "+
				"upload an input, or start the server with --files DIR and put the file there", name)
	}
	path = filepath.Clean(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(in.shared, path)
	}
	if !in.shares(path) {
		return "", reply.Refuse(http.StatusForbidden, "file_not_allowed",
			"%.200q is not in the server's --files folder, or links out of it: upload an input, or put the file there",
			name)
	}
	return path, nil
}

// shares reports whether path, and all that is under it, really lies in the shared folder.
func (in *Intake) shares(path string) bool {
	if !strings.EqualFold(filepath.VolumeName(path), filepath.VolumeName(in.shared)) {
		return false // merely looking at \\host\share has Windows log in to that host
	}
	root, err := filepath.EvalSymlinks(in.shared)
	if err != nil {
		return false
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	return filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeIrregular && disk.IsFolder(path) {
			return fs.ErrPermission // a junction on Windows, which EvalSymlinks does not follow
		}
		target, linkErr := filepath.EvalSymlinks(path)
		if relative, _ := filepath.Rel(root, target); !filepath.IsLocal(relative) {
			return fs.ErrPermission
		}
		return cmp.Or(err, linkErr)
	}) == nil
}
