package metal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/h3studio/h3studio/metal/internal/mtl"
)

// patience is how long one way may take over its check.
const patience = 5 * time.Minute

// SelfCheck judges every way anew, and keeps the report in cacheDir for Open. If Metal cannot be
// used, the error comes with the report so far.
func SelfCheck(cacheDir string) (*Report, error) { return selfCheck(cacheDir, false) }

func selfCheck(cacheDir string, trustCache bool) (*Report, error) {
	gpu, err := mtl.Open()
	if err != nil {
		return nil, fmt.Errorf("metal: %w", err)
	}
	gpu.Release()
	program, build, err := identifyProgram()
	if err != nil {
		return nil, fmt.Errorf("metal: the self-check cannot find this program: %w; start it again", err)
	}
	report := &Report{Chip: gpu.Name, System: gpu.System, Build: build}
	key := sha256.Sum256(fmt.Append(nil, *report))
	path := filepath.Join(cacheDir, "metal", fmt.Sprintf("%x.json", key[:8]))
	if cached := loadReport(path); cached != nil && trustCache && cacheDir != "" {
		return cached, nil
	}
	if err := report.fill(program, gpu.Metal4); err != nil {
		return report, err
	}
	if cacheDir != "" {
		_ = report.save(path) // a failure costs only another check
	}
	return report, nil
}

func identifyProgram() (path, build string, err error) {
	if path, err = os.Executable(); err != nil {
		return "", "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return path, fmt.Sprintf("%x", hash.Sum(nil)[:6]), errors.Join(err, file.Close())
}

// loadReport returns nil unless the file has a way for every task that needs one.
func loadReport(path string) *Report {
	report := new(Report)
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, report) != nil {
		return nil
	}
	for _, t := range tasks {
		if t.task != int8Products && !slices.Contains(t.ways, report.choice()[t.task]) {
			return nil
		}
	}
	return report
}

func (r *Report) save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func (r *Report) fill(program string, metal4 bool) error {
	for _, t := range tasks {
		for _, by := range t.ways {
			trial := r.choice()
			if by == byTensors && !metal4 || by == plainly && trial[t.task] != "" {
				continue
			}
			trial[t.task] = by
			tried := outcome{Task: t.task, Way: by}
			if err := tried.observe(program, trial); err != nil {
				return err
			}
			r.Outcomes = append(r.Outcomes, tried)
		}
		if t.task != int8Products && r.choice()[t.task] == "" {
			return fmt.Errorf("metal: the self-check failed (%s); use --device cpu, and please report this", r.failures(t.task))
		}
	}
	return nil
}

// observe runs a check in a child process, since Go cannot catch an exception or a failed assertion
// in Apple's frameworks. An error means that nothing was learnt.
func (o *outcome) observe(program string, trial choice) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, complaints bytes.Buffer
	child := exec.CommandContext(ctx, program, CheckFlag, string(o.Task), trial.String())
	child.Stdout, child.Stderr = &out, &complaints
	err := child.Run()
	if child.ProcessState == nil {
		return fmt.Errorf("metal: starting the self-check: %w", err)
	}
	verdict, said := "", strings.TrimSpace(complaints.String())
	if at := strings.LastIndex(out.String(), verdictMark); at >= 0 {
		verdict = strings.TrimSpace(out.String()[at+len(verdictMark):])
	}
	status, _ := child.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case ctx.Err() != nil:
		o.Failure = fmt.Sprint("no answer in ", patience)
	case slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, status.Signal()):
		return errors.New("metal: the self-check was interrupted")
	case err != nil || verdict == "":
		o.Failure = opening(fmt.Sprintf("crashed (%v): %s", child.ProcessState, said))
	default:
		if o.Seconds, err = strconv.ParseFloat(verdict, 64); err != nil {
			o.Failure = opening(verdict)
		}
	}
	return nil
}

// opening is enough of a compiler's messages, or of a crash, for a bug report.
func opening(text string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[:min(len(lines), 12)], "\n")
}
