package tui

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/h3studio/h3studio/internal/prompt"
)

func TestFrozenAnchorsStillOpenAndNewerOnesDoNot(t *testing.T) {
	want := prompt.Wording{
		First: "Picture 1 opens at second 0.00.",
		Last:  "Picture 1 closes Shot {shot} at second {seconds}.",
		Both:  "Picture 1 opens, and Picture 2 closes Shot {shot} at second {seconds}.",
	}
	if got, err := readWording("testdata/anchors-v1.toml"); err != nil || got != want {
		t.Errorf("got %+v (%v)", got, err)
	}
	newer := filepath.Join(t.TempDir(), wordingFile)
	writeFile(t, newer, "version = 2\nmiddle = 'a'")
	if _, err := readWording(newer); err == nil || !strings.Contains(err.Error(), "update h3studio") {
		t.Errorf("a newer version gave %v", err)
	}
}
