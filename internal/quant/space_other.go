//go:build !linux && !darwin

package quant

// spareSpace is unknown here, so nothing is stored.
func spareSpace(string) int64 { return 0 }
