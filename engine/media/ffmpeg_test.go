package media

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakeFFmpeg installs a script that reports a configuration, and otherwise runs body.
func fakeFFmpeg(t *testing.T, configuration, body string) {
	t.Helper()
	script := "#!/bin/sh\n[ $1 = -version ] && echo ffmpeg version 9.9 " + configuration + " && exit\n" + body
	t.Setenv("H3_FFMPEG", saved(t, "ffmpeg", []byte(script)))
}

func createSmallClip(t *testing.T, folder string) *ClipWriter {
	t.Helper()
	w, err := CreateClip(t.Context(), filepath.Join(folder, "clip.mp4"), ClipOptions{Width: clipWidth, Height: clipHeight})
	check(t, err)
	t.Cleanup(w.Abort)
	return w
}

func TestFindFFmpeg(t *testing.T) {
	hideFFmpeg(t)
	_, _, err := FindFFmpeg()
	wantError(t, err, "install ffmpeg", "H3_FFMPEG")
	t.Setenv("H3_FFMPEG", "absent")
	_, _, err = FindFFmpeg()
	wantError(t, err, `H3_FFMPEG is "absent"`)
	fakeFFmpeg(t, "", "")
	if path, version, err := FindFFmpeg(); path != os.Getenv("H3_FFMPEG") || version != "9.9" || err != nil {
		t.Errorf("got %q, %q, %v", path, version, err)
	}
}

func TestNoteExplainsMotionJPEG(t *testing.T) {
	hideFFmpeg(t)
	wantNote(t, []string{createSmallClip(t, t.TempDir()).Note()}, "install ffmpeg")
	fakeFFmpeg(t, "--enable-libopenh264", "")
	wantNote(t, []string{createSmallClip(t, t.TempDir()).Note()}, "without libx264")
}

func TestFailingFFmpegIsQuoted(t *testing.T) {
	for _, status := range []string{"0", "1"} {
		fakeFFmpeg(t, "--enable-libx264", "echo half > clip.mp4; echo '[mp4 @ 0x1] No space left' >&2; exit "+status)
		folder := t.TempDir()
		w := createSmallClip(t, folder)
		err := cmp.Or(w.Write(clipFrame(0)), w.Close())
		wantError(t, err, "clip.mp4", "(No space left)")
		if left, _ := os.ReadDir(folder); len(left) > 0 || strings.Contains(w.Note(), "JPEG") {
			t.Errorf("left %v, with the note %q", left, w.Note())
		}
	}
}
