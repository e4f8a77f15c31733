package cli

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// terminalWidth returns a terminal's columns, or 0 for any other stream.
func terminalWidth(stream any) (width int) {
	if file, isFile := stream.(*os.File); isFile {
		width, _, _ = term.GetSize(int(file.Fd())) // it fails, with 0, for a pipe
	}
	return width
}

// wrap breaks lines only at spaces, so that paths and flags stay whole.
func wrap(text string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		words := strings.Split(paragraph, " ")
		line := words[0]
		for _, word := range words[1:] {
			if ansi.StringWidth(line+" "+word) > width {
				lines, line = append(lines, line), word
			} else {
				line += " " + word
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
