package cuda

import (
	"fmt"
	"os"
	"strings"
)

// hostReserve is the memory that pinning leaves to everything else.
const hostReserve = 4 << 30

// hostCanSpare reports whether pinning so many bytes is safe. Pinned memory cannot be paged out, so
// too much of it gets the process killed rather than refused.
func hostCanSpare(bytes int) bool {
	available := numberIn("/proc/meminfo", "MemAvailable:") << 10
	if limit := numberIn("/sys/fs/cgroup/memory.max", ""); limit > 0 {
		reclaimable := numberIn("/sys/fs/cgroup/memory.stat", "\nactive_file") + numberIn("/sys/fs/cgroup/memory.stat", "\ninactive_file")
		available = min(available, limit-numberIn("/sys/fs/cgroup/memory.current", "")+reclaimable)
	}
	return bytes+hostReserve <= available
}

// numberIn returns the number that follows label in a file, or 0.
func numberIn(path, label string) (number int) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), label)
	_, _ = fmt.Sscan(rest, &number)
	return number
}
