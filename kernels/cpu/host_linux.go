package cpu

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"strings"
)

func processorName() string {
	return cmp.Or(lookUp("/proc/cpuinfo", "model name"), runtime.GOARCH+" processor")
}

// availableMemory is what can be had without swapping, and within a container's limit.
func availableMemory() (bytes int64, known bool) {
	kib, err := number(strings.TrimSuffix(lookUp("/proc/meminfo", "MemAvailable"), " kB"))
	if err != nil {
		return 0, false
	}
	limit, err := number(lookUp("/sys/fs/cgroup/memory.max", ""))
	if err != nil {
		return kib << 10, true
	}
	used, _ := number(lookUp("/sys/fs/cgroup/memory.stat", "anon "))
	return min(kib<<10, limit-used), true
}

func number(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

// lookUp returns the rest of a file's first line that starts with key, or nothing.
func lookUp(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, key); found {
			return strings.Trim(value, ": \t\n")
		}
	}
	return ""
}
