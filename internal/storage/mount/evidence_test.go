package mount

import "testing"

func TestMountPointIsToldFromStorageWhoseFilesWereRemoved(t *testing.T) {
	for name, c := range map[string]struct {
		evidence
		missing bool
	}{
		"a new pool":                           {evidence{empty: true}, false},
		"an empty pool after a reboot":         {evidence{empty: true, resized: true}, true},
		"an empty pool that was grown":         {evidence{empty: true, resized: true, watched: true}, false},
		"others' files on a grown file system": {evidence{resized: true}, false},
		"the only volume was removed":          {evidence{vanished: 1, empty: true, watched: true}, false},
		"the only volume went unseen":          {evidence{vanished: 1, empty: true}, true},
		"the only volume was unmounted":        {evidence{vanished: 1, empty: true, resized: true, watched: true}, true},
		"all volumes went at once":             {evidence{vanished: 2, empty: true, watched: true}, true},
		"all volumes went, and others stayed":  {evidence{vanished: 2}, false},
		"a mount point with a stray file":      {evidence{vanished: 2, resized: true}, true},
	} {
		if got := c.evidence.missing(); got != c.missing {
			t.Errorf("%s: missing is %t", name, got)
		}
	}
}

func TestSizesWithinATenthAreOfOneFileSystem(t *testing.T) {
	for _, c := range []struct {
		a, b uint64
		same bool
	}{{1000, 1000, true}, {1000, 900, true}, {1000, 899, false}, {0, 1000, false}, {0, 0, true}} {
		if SameSize(c.a, c.b) != c.same || SameSize(c.b, c.a) != c.same {
			t.Errorf("%d and %d: want %t", c.a, c.b, c.same)
		}
	}
}
