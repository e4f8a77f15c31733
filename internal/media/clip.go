package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SampleRate is that of the sound in every clip that h3studio makes.
const SampleRate = 32000

// ClipOptions describe a clip to write.
type ClipOptions struct {
	Width, Height int
	Sound         *Sound // nil for none
	SoundFile     string // a file from WriteWAVFrom, in place of Sound; it is never held whole
	SoundLater    bool   // SoundFile need not exist until Close
	Comment       string
}

// A ClipWriter writes a 24 fps clip: H.264 and AAC with ffmpeg, otherwise Motion
// JPEG and PCM. Nothing appears at the clip's path until Close succeeds.
type ClipWriter struct {
	path          string
	scratch       string // a folder beside path
	width, height int
	note          string

	queue   chan *Picture // nil once the clip is closed or aborted
	written int
	stop    context.CancelFunc
	done    chan struct{}
	err     error // set before done closes
}

// An encoder turns frames into the file scratchClip. Its finish is always called.
type encoder interface {
	add(*Picture) error
	finish(context.Context) error
}

const (
	scratchClip  = "clip.mp4"
	queuedFrames = 34 // two chunks of the video decoder, which so never waits for the encoder
)

var errClipEnded = errors.New("the clip is already closed")

// CreateClip starts a clip, creating its parent folders. Close or Abort must follow.
func CreateClip(ctx context.Context, path string, o ClipOptions) (*ClipWriter, error) {
	if o.Width < 2 || o.Height < 2 || o.Width%2 != 0 || o.Height%2 != 0 {
		return nil, inFile(path, fmt.Errorf("a clip cannot be %dx%d; use even sizes", o.Width, o.Height))
	}
	if o.Sound != nil && len(o.Sound.Left) == 0 {
		o.Sound = nil
	}
	if o.Sound != nil && o.SoundFile != "" {
		return nil, inFile(path, errors.New("a clip takes Sound or SoundFile, not both"))
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	scratch, err := makeScratch(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	ctx, stop := context.WithCancel(ctx)
	e, note, err := startEncoder(ctx, scratch, o)
	if err != nil {
		stop()
		return nil, inFile(path, errors.Join(err, os.RemoveAll(scratch)))
	}
	w := &ClipWriter{
		path: path, scratch: scratch, width: o.Width, height: o.Height, note: note,
		queue: make(chan *Picture, queuedFrames), stop: stop, done: make(chan struct{}),
	}
	go w.encode(ctx, e, w.queue)
	return w, nil
}

func makeScratch(path string) (string, error) {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return "", errors.New("is a folder or a device; name a file for the clip")
	}
	var scratch string
	parent := filepath.Dir(path)
	err := os.MkdirAll(parent, 0o777)
	if err == nil {
		scratch, err = os.MkdirTemp(parent, ".h3studio-partial-")
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("cannot write in %s (%w); choose another folder", parent, failed.Err)
	}
	return scratch, err
}

func startEncoder(ctx context.Context, scratch string, o ClipOptions) (e encoder, note string, err error) {
	ffmpeg, banner, lack := ffmpegBanner(ctx)
	if lack == nil && !strings.Contains(banner, "--enable-libx264") {
		lack = fmt.Errorf("%s was built without libx264; set H3_FFMPEG to an ffmpeg that has it", ffmpeg)
	}
	if ctx.Err() != nil {
		return nil, "", ctx.Err()
	}
	if lack != nil {
		e, err = startMJPEG(ctx, scratch, o)
		return e, "the clip is Motion JPEG with PCM sound, which is large and which browsers do not play, because " + lack.Error(), err
	}
	e, err = startH264(ctx, ffmpeg, scratch, o)
	return e, "", err
}

func (w *ClipWriter) encode(ctx context.Context, e encoder, queue <-chan *Picture) {
	defer close(w.done)
	var err error
	for p := range queue {
		if err = cmp.Or(ctx.Err(), e.add(p)); err != nil {
			break
		}
	}
	// A failed ffmpeg explains itself at the finish; add sees only a broken pipe.
	finishErr := e.finish(ctx)
	w.err = inFile(w.path, cmp.Or(ctx.Err(), finishErr, err))
}

// Write queues a copy of the next frame, which is encoded while the caller works on.
func (w *ClipWriter) Write(p *Picture) error {
	if w.queue == nil {
		return inFile(w.path, errClipEnded)
	}
	if p.Width != w.width || p.Height != w.height {
		return inFile(w.path, fmt.Errorf("frame %d is %dx%d, but the clip is %dx%d", w.written, p.Width, p.Height, w.width, w.height))
	}
	select {
	case w.queue <- &Picture{p.Width, p.Height, slices.Clone(p.RGB)}:
		w.written++
		return nil
	case <-w.done:
		return w.err
	}
}

// Close finishes the clip and moves it into place.
func (w *ClipWriter) Close() error {
	if w.queue == nil {
		return inFile(w.path, errClipEnded)
	}
	defer w.Abort()
	if w.written == 0 {
		return inFile(w.path, errors.New("the clip has no frames"))
	}
	w.drain()
	if w.err != nil {
		return w.err
	}
	return inFile(w.path, os.Rename(filepath.Join(w.scratch, scratchClip), w.path))
}

// Abort discards the clip. After Close it does nothing, so it can be deferred.
func (w *ClipWriter) Abort() {
	w.stop()
	w.drain()
	_ = os.RemoveAll(w.scratch)
}

func (w *ClipWriter) drain() {
	if w.queue != nil {
		close(w.queue)
		w.queue = nil
	}
	<-w.done
}

// Note explains why the clip is Motion JPEG and gives the remedy. For H.264 it is "".
func (w *ClipWriter) Note() string { return w.note }
