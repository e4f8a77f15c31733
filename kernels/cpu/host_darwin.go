package cpu

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

func processorName() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string")
	return cmp.Or(name, runtime.GOARCH+" processor")
}

// availableMemory is the share of memory that macOS counts as free or reclaimable.
func availableMemory() (bytes int64, known bool) {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0, false
	}
	percent, err := unix.SysctlUint32("kern.memorystatus_level")
	if err != nil || percent == 0 {
		return int64(total), true
	}
	return int64(total) / 100 * int64(percent), true
}
