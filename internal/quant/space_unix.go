//go:build linux || darwin

package quant

import "golang.org/x/sys/unix"

// spareSpace is the free bytes on a folder's disk, less the reserve.
func spareSpace(folder string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil {
		return 0
	}
	free, size := disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize)
	return int64(free) - int64(min(size/reserveShare, mostReserve))
}
