package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/h3studio/h3studio/session"
)

// start runs a command in a process group of its own, as a shell does, until it prints that cue.
// It returns what the command goes on to print.
func (u *user) start(cue string, args ...string) (*exec.Cmd, io.Reader) {
	u.Helper()
	command := u.command(args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := command.StderrPipe()
	u.ok(err)
	u.ok(command.Start())
	var printed string
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadString('\n')
		if printed += line; strings.Contains(line, cue) {
			return command, lines
		} else if err != nil {
			u.Fatalf("%q never printed %q:\n%s", args, cue, printed)
		}
	}
}

func TestATakeKilledAtArbitraryMomentsEqualsTheUnbrokenOne(t *testing.T) {
	for i, flags := range []string{
		"--reuse 3 --layers 35",
		"--core-reuse 3 --token-reduction --vae-tile 288",
		"--block-cache maximum --sparse-attention maximum --use-reference-rope",
		"--tail-cache maximum --render-width 64 --render-height 32 --precision 8bit",
	} {
		t.Run(flags, func(t *testing.T) {
			u := newUser(t).withoutFFmpeg()
			args := tiny(strings.Fields("--width 128 --height 64 --steps 24 " + flags)...)
			unbroken := u.result(append(args, "-o", "unbroken.mp4")...)

			// Each process is killed a little after it has got further than the last.
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for _, cue := range []string{"take 0002", " 4/24", " 11/24", " 19/24", "decoding sound", "decoding video"} {
				process, _ := u.start(cue, args...)
				time.Sleep(time.Duration(random.Int64N(int64(8 * time.Millisecond))))
				u.ok(process.Process.Kill())
				_ = process.Wait() // it reports the kill
				take := u.takes("-n", "1")[0]
				if args = []string{"resume", take.ID}; take.Status == session.Done || take.Step >= 19 && cue != "decoding sound" && cue != " 19/24" {
					break
				} else if take.Status != session.Paused {
					t.Fatalf("killed after %q, the take is %s: %s", cue, take.Status, take.Error)
				}
			}
			resumed := u.result(args...)
			if resumed.BlocksRun != unbroken.BlocksRun || resumed.Receipt.SHA256 != unbroken.Receipt.SHA256 || !bytes.Equal(u.read(resumed.Output), u.read("unbroken.mp4")) {
				t.Errorf("resumed, it ran %d blocks for %s; unbroken, %d for %s", resumed.BlocksRun, resumed.Receipt.SHA256, unbroken.BlocksRun, unbroken.Receipt.SHA256)
			}
		})
	}
}

func TestCtrlCKeepsTheTakeAndLeavesNoHalfWrittenClip(t *testing.T) {
	u := newUser(t)
	u.write("out/clip.mp4", "an earlier clip")
	args := tiny("--width=256", "--height=256", "--frames=73", "--steps=6", "-o", "out/clip.mp4")
	for _, cue := range []string{" 2/6", "decoding video"} {
		process, rest := u.start(cue, args...)
		u.ok(syscall.Kill(-process.Process.Pid, syscall.SIGINT))
		printed, _ := io.ReadAll(rest)
		if _ = process.Wait(); process.ProcessState.ExitCode() != interrupted {
			t.Fatalf("interrupted at %q, it ended with %v:\n%s", cue, process.ProcessState, printed)
		}
		take := u.takes()[0]
		u.mentions(string(printed), "h3studio resume "+take.ID)
		if take.Status != session.Paused || take.Step < 2 {
			t.Errorf("interrupted at %q, the take is %s after %d steps", cue, take.Status, take.Step)
		}
		if files := u.files("out"); len(files) != 1 || string(u.read("out/clip.mp4")) != "an earlier clip" {
			t.Errorf("the output folder holds %v", files)
		}
		if files := fmt.Sprint(u.files("home/takes/" + take.ID)); files != "[lock state.bin take.json]" {
			t.Errorf("the take's folder holds %s", files)
		}
		args = []string{"resume", take.ID, "-o", "out/clip.mp4"}
	}
}
