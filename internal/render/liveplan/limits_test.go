package liveplan

import (
	"fmt"
	"testing"
)

func TestWhichThrottlesAreSetLive(t *testing.T) {
	tuned := func(throttles string) string { return devices(disk("vda", "virtio", "<iotune>"+throttles+"</iotune>")) }
	none, slow, fast := devices(disk("vda", "virtio", "")), tuned("<total_iops_sec>1</total_iops_sec>"), tuned("<total_iops_sec>9</total_iops_sec>")
	for name, c := range map[string]struct {
		live        string
		definitions []string
		inSpec      bool
		want        string
	}{
		"a new limit":               {none, []string{none, slow}, true, "[map[total_iops_sec:1]] []"},
		"a raised one":              {slow, []string{slow, fast}, true, "[map[total_iops_sec:9]] []"},
		"a removed one":             {slow, []string{slow, none}, false, "[map[total_iops_sec:0]] []"},
		"one that came and went":    {slow, []string{none, slow, none}, false, "[map[total_iops_sec:0]] []"},
		"one that was replaced":     {tuned("<read_iops_sec>5</read_iops_sec>"), []string{slow}, true, "[map[read_iops_sec:0 total_iops_sec:1]] []"},
		"the group that QEMU names": {tuned("<total_iops_sec>1</total_iops_sec><group_name>g</group_name>"), []string{none, slow}, true, "[] []"},
		"what is left of a burst":   {tuned("<total_iops_sec>1</total_iops_sec><total_iops_sec_max_length>1</total_iops_sec_max_length>"), []string{slow}, true, "[] []"},
		"one that a person added":   {slow, []string{none}, false, "[] []"},
		"one from a patch":          {slow, []string{slow, fast}, false, "[] [disks[vda]]"},
	} {
		in := after(t, c.live, c.definitions...)
		if c.inSpec {
			in.Declared.Limited = []string{"vda"}
		}
		plan := New(in)
		var set []map[string]uint64
		for _, change := range plan.Changes {
			set = append(set, change.Throttles)
		}
		if got := fmt.Sprint(set, plan.Restart); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
