package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryFaultInTheManualNamesTestsThatExist(t *testing.T) {
	var sources strings.Builder
	err := fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(path, ".") && path != "." {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		sources.Write(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile("docs/faults.md")
	if err != nil {
		t.Fatal(err)
	}
	testName := regexp.MustCompile("`(Test\\w+)`")
	for line := range strings.Lines(string(page)) {
		names := testName.FindAllStringSubmatch(line, -1)
		if isFault := strings.HasPrefix(line, "| ") && !strings.HasPrefix(line, "| Fault ") && !strings.HasPrefix(line, "| ---"); isFault && len(names) == 0 {
			t.Errorf("no test is named in %s", line)
		}
		for _, name := range names {
			if !strings.Contains(sources.String(), "\nfunc "+name[1]+"(") {
				t.Errorf("there is no %s", name[1])
			}
		}
	}
}
