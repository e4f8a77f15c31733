//go:build !linux && !darwin

package cpu

import "runtime"

func processorName() string { return runtime.GOARCH + " processor" }

func availableMemory() (bytes int64, known bool) { return 0, false }
