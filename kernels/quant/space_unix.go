//go:build linux || darwin

package quant

import "golang.org/x/sys/unix"

// spareSpace is the free bytes on a folder's disk, less the reserve.
func spareSpace(folder string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil {
		return 0
	}
	free, size := int64(disk.Bavail)*int64(disk.Bsize), int64(disk.Blocks)*int64(disk.Bsize)
	return free - min(size/reserveShare, mostReserve)
}
