package snapshotschedule

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSurplus(t *testing.T) {
	for _, c := range []struct {
		name        string
		newestFirst []standing
		want        []int
	}{
		{"enough", []standing{good, good}, nil},
		{"one more", []standing{good, good, good}, []int{2}},
		{"a run at work pushes out nothing", []standing{working, good, good}, nil},
		{"failed runs push out only each other", []standing{failed, failed, failed, good, good}, []int{1, 2}},
		{"a store that is down does not fill the pool", []standing{unexported, unexported, unexported, good, good}, []int{2}},
		{"a host that is down loses nothing", []standing{failed, doubtful, doubtful, doubtful}, nil},
		{"a lost one does not count", []standing{good, doubtful, good, doubtful}, []int{3}},
	} {
		if got := surplus(c.newestFirst, 2); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestWhatWasGoodGoesOnlyForEnoughNewerGoodOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		standings := rapid.SliceOf(rapid.SampledFrom([]standing{good, working, doubtful, unexported, failed})).Draw(t, "standings")
		keep := rapid.IntRange(1, 4).Draw(t, "keep")
		pruned, keptGood := surplus(standings, keep), 0
		for i, s := range standings {
			switch isPruned := slices.Contains(pruned, i); {
			case (s == good || s == doubtful) && isPruned != (keptGood == keep):
				t.Fatalf("place %d is pruned: %t, after %d good ones", i, isPruned, keptGood)
			case s == good && !isPruned:
				keptGood++
			}
		}
	})
}
