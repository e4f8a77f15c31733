package metal

import (
	"fmt"
	"slices"
	"strings"
)

// A Report is what the self-check found.
type Report struct {
	Chip, System, Build string
	Outcomes            []outcome
}

// An outcome is how one way did at one task.
type outcome struct {
	Task task
	Way  way
	// Seconds is the time of a large case, if the way passed and the task has one.
	Seconds float64
	// Failure is empty if it passed.
	Failure string
}

// margin is how much faster a less trusted way must be, so that noise does not decide.
const margin = 1.1

// choice has the best way for each task that has one.
func (r *Report) choice() choice {
	chosen, seconds := choice{}, map[task]float64{}
	for _, o := range r.Outcomes {
		if o.Failure == "" && (chosen[o.Task] == "" || o.Seconds*margin < seconds[o.Task]) {
			chosen[o.Task], seconds[o.Task] = o.Way, o.Seconds
		}
	}
	return chosen
}

// resume returns the choice for a take that began with another, if any, and what its user should know.
func (r *Report) resume(began choice) (chosen choice, notes []string) {
	chosen = r.choice()
	for _, t := range tasks {
		passed := func(o outcome) bool { return o.Task == t.task && o.Way == began[t.task] && o.Failure == "" }
		if slices.ContainsFunc(r.Outcomes, passed) {
			chosen[t.task] = began[t.task]
		} else if began[t.task] != "" && chosen[t.task] != "" {
			notes = append(notes, fmt.Sprintf("this take began with Metal's %s=%s, which the self-check does not allow here; "+
				"it goes on with %s=%s, so its last digits may differ", t.task, began[t.task], t.task, chosen[t.task]))
		}
	}
	for _, o := range r.Outcomes {
		if o.Failure != "" {
			notes = append(notes, fmt.Sprintf("Metal's self-check set aside %s=%s (%s); please report the output of `h3studio doctor`", o.Task, o.Way, o.cause()))
		}
	}
	return chosen, notes
}

func (o outcome) cause() string {
	first, _, _ := strings.Cut(o.Failure, "\n")
	return first
}

// failures explains a task that has no way.
func (r *Report) failures(t task) string {
	var causes []string
	for _, o := range r.Outcomes {
		if o.Task == t {
			causes = append(causes, fmt.Sprintf("%s=%s: %s", t, o.Way, o.cause()))
		}
	}
	return strings.Join(causes, "; ")
}

func (r *Report) whyNoInt8() string {
	if causes := r.failures(int8Products); causes != "" {
		return "failed the self-check (" + causes + ")"
	}
	return "need Metal 4, which comes with macOS 26"
}

// Lines is the report as text.
func (r *Report) Lines() []string {
	lines, chosen := []string{fmt.Sprintf("%s, %s, build %s", r.Chip, r.System, r.Build)}, r.choice()
	for _, o := range r.Outcomes {
		verdict := "passed"
		if o.Seconds > 0 {
			verdict += fmt.Sprintf(" in %.1f ms", 1000*o.Seconds)
		}
		if o.Failure != "" {
			verdict = "FAILED: " + o.Failure
		} else if chosen[o.Task] == o.Way {
			verdict += ", chosen"
		}
		lines = append(lines, strings.Split(fmt.Sprintf("%-20s %s", string(o.Task)+"="+string(o.Way), verdict), "\n")...)
	}
	return lines
}
