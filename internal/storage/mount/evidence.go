package mount

// evidence is what is known of a pool's folder that has none of its complete volumes.
type evidence struct {
	// vanished counts the complete volumes that should be there, and are not known to be lost.
	vanished int
	// empty says that the folder has no file at all.
	empty bool
	// resized says that the file system has another size than the storage had.
	resized bool
	// watched says that the storage was there at the last look over this connection, so no reboot lies in between.
	watched bool
}

// missing tells a mount point from storage whose files were removed. In doubt it says missing, since a wait loses nothing.
func (e evidence) missing() bool {
	switch {
	case e.vanished == 0:
		// An administrator may grow, or mount something on, a pool that is still empty.
		return e.empty && e.resized && !e.watched
	case e.resized:
		return true
	default:
		return e.empty && (e.vanished > 1 || !e.watched)
	}
}

// SameSize says whether two sizes can be those of one file system. That of ZFS or Btrfs moves with its use.
func SameSize(a, b uint64) bool {
	return max(a, b)-min(a, b) <= max(a, b)/10
}
