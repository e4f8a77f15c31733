package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

const installFFmpeg = "install ffmpeg (apt install ffmpeg, or brew install ffmpeg), or set H3_FFMPEG to its path"

// FindFFmpeg returns the ffmpeg named by H3_FFMPEG, or else the one on PATH.
func FindFFmpeg() (path, version string, err error) {
	path, banner, err := ffmpegBanner(context.Background())
	if err != nil {
		return "", "", err
	}
	return path, strings.Fields(banner)[2], nil
}

// ffmpegBanner returns what ffmpeg says of itself: its version, then how it was configured.
func ffmpegBanner(ctx context.Context) (path, banner string, err error) {
	if path, err = ffmpegPath(); err != nil {
		return "", "", err
	}
	output, err := command(ctx, path, "-version").Output()
	if words := strings.Fields(string(output)); err != nil || len(words) < 3 || words[1] != "version" {
		return "", "", fmt.Errorf("%s does not run as ffmpeg; %s", path, installFFmpeg)
	}
	return path, string(output), nil
}

func ffmpegPath() (string, error) { return findProgram("H3_FFMPEG", "ffmpeg") }

// ffprobePath prefers the ffprobe that came with the ffmpeg in use.
func ffprobePath() (string, error) {
	ffmpeg, err := ffmpegPath()
	if err != nil {
		return "", err
	}
	if path, err := findProgram("H3_FFPROBE", filepath.Join(filepath.Dir(ffmpeg), "ffprobe")); err == nil {
		return path, nil
	}
	return findProgram("H3_FFPROBE", "ffprobe")
}

func findProgram(variable, name string) (string, error) {
	chosen := os.Getenv(variable)
	path, err := exec.LookPath(cmp.Or(chosen, name))
	switch {
	case err == nil:
		return filepath.Abs(path)
	case chosen != "":
		return "", fmt.Errorf("%s is %q, which is not a program; set it to the path of %s, or unset it", variable, chosen, name)
	}
	return "", fmt.Errorf("%s was not found; install ffmpeg (apt install ffmpeg, or brew install ffmpeg), or set %s to its path", name, variable)
}

func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = childAttributes()
	cmd.WaitDelay = time.Second // a wrapper script's own children may hold the pipes
	return cmd
}

// A child is a running ffmpeg or ffprobe, joined to us by one pipe.
type child struct {
	pipe       *os.File
	complaints firstLines
	done       chan struct{}
	err        error
}

// startReading runs cmd with its output on the child's pipe.
func startReading(cmd *exec.Cmd) (*child, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = theirs
	return start(cmd, ours, theirs)
}

// startWriting runs cmd with its input on the child's pipe.
func startWriting(cmd *exec.Cmd) (*child, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdin = theirs
	return start(cmd, ours, theirs)
}

func start(cmd *exec.Cmd, ours *os.File, theirs io.Closer) (*child, error) {
	c := &child{pipe: ours, done: make(chan struct{})}
	cmd.Stderr = &c.complaints
	started := make(chan error)
	go func() {
		defer close(c.done)
		// Linux kills the child when the thread that started it ends, so hold on to that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			c.err = cmd.Wait()
		}
	}()
	err := <-started
	_ = theirs.Close()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	return c, nil
}

// wait closes the pipe and returns once the child has ended. If it failed, the error is in its words.
func (c *child) wait() error {
	_ = c.pipe.Close()
	<-c.done
	if complaint := c.complaint(); c.err != nil && complaint != "" {
		return errors.New(complaint)
	}
	return c.err
}

// logPrefix matches the name and address of the part of ffmpeg that speaks.
var logPrefix = regexp.MustCompile(`^(\[[^]]*\] )+|^` + inheritedFile + `: `)

// complaint returns the first error that the ended child logged, whatever its exit status.
func (c *child) complaint() string {
	line, _, _ := strings.Cut(string(c.complaints), "\n")
	return strings.TrimRight(logPrefix.ReplaceAllString(line, ""), ".! \r")
}

// firstLines keeps the start of what is written to it.
type firstLines []byte

func (f *firstLines) Write(text []byte) (int, error) {
	const kept = 1024
	*f = append(*f, text[:min(len(text), kept-len(*f))]...)
	return len(text), nil
}
