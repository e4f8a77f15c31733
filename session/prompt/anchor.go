package prompt

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Wording holds the sentence that opens a prompt with anchored frames, for each way of anchoring.
// In it, {shot} stands for the last shot's number and {seconds} for the clip's length. An empty
// sentence stands for the built-in one.
type Wording struct {
	First string `toml:"first"`
	Last  string `toml:"last"`
	Both  string `toml:"both"`
}

func (w Wording) sentence(clip Clip, lastShot int) string {
	var sentence string
	switch {
	case clip.First && clip.Last:
		sentence = cmp.Or(w.Both, "The video opens on <Picture 1> in [Shot 1] at 0.00 seconds and ends on <Picture 2> in [Shot {shot}] at {seconds} seconds.")
	case clip.First:
		sentence = cmp.Or(w.First, "The video opens on <Picture 1> in [Shot 1] at 0.00 seconds.")
	case clip.Last:
		sentence = cmp.Or(w.Last, "The video ends on <Picture 1> in [Shot {shot}] at {seconds} seconds.")
	}
	return strings.NewReplacer("{shot}", strconv.Itoa(lastShot), "{seconds}", clip.end()).Replace(sentence)
}

func (c Clip) end() string { return fmt.Sprintf("%.2f", c.Seconds) }

var (
	anchorTime = regexp.MustCompile(`\d+\.\d\d\b`)
	anchorShot = regexp.MustCompile(`Shot \d+`)
)

// An anchor is the opening sentence of a prompt. It is known by its facts, in whatever words.
type anchor struct {
	Span
	first, last bool
}

func anchorOf(text string) (a anchor, found bool) {
	line, rest, _ := strings.Cut(text, "\n")
	if Structured(line) || !strings.Contains(line, "Picture 1") || !strings.Contains(line, "second") {
		return a, false
	}
	if next := fieldPattern.FindStringIndex(rest); next == nil || strings.TrimSpace(rest[:next[0]]) != "" {
		return a, false
	}
	for _, time := range anchorTime.FindAllString(line, -1) {
		a.first, a.last = a.first || time == "0.00", a.last || time != "0.00"
	}
	a.End = len(line)
	return a, a.first || a.last
}

// Anchor gives a structured prompt the opening sentence that the clip's frames call for, or takes
// away one that they no longer do. A sentence of the right kind keeps its words.
func Anchor(text string, clip Clip, wording Wording) string {
	old, found := anchorOf(text)
	switch {
	case found && old.first == clip.First && old.last == clip.Last:
		return Retime(text, clip)
	case found:
		text = strings.TrimLeft(text[old.End:], "\r\n")
	}
	if sentence := wording.sentence(clip, LastShot(text)); sentence != "" && Structured(text) {
		return sentence + "\n\n" + text
	}
	return text
}

// Retime corrects the time and the shot that the opening sentence gives to the last frame.
func Retime(text string, clip Clip) string {
	a, found := anchorOf(text)
	if !found || !a.last {
		return text
	}
	sentence := replaceLast(a.in(text), anchorTime, clip.end())
	sentence = replaceLast(sentence, anchorShot, "Shot "+strconv.Itoa(LastShot(text)))
	return sentence + text[a.End:]
}

func replaceLast(text string, pattern *regexp.Regexp, with string) string {
	found := spans(pattern, text, Span{0, len(text)})
	if len(found) == 0 {
		return text
	}
	last := found[len(found)-1]
	return text[:last.Start] + with + text[last.End:]
}
