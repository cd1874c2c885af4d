package v1alpha1

import "testing"

func TestPoolIsSharedAsDeclaredOrByItsType(t *testing.T) {
	for name, c := range map[string]struct {
		spec     PoolParameters
		observed string
		want     bool
	}{
		"a new pool":           {want: false},
		"a volume group":       {spec: PoolParameters{Type: PoolLogical}, want: false},
		"NFS":                  {spec: PoolParameters{Type: PoolNetFS}, want: true},
		"iSCSI":                {spec: PoolParameters{Type: PoolISCSI}, want: true},
		"an adopted Ceph pool": {observed: "rbd", want: true},
		"a shared folder":      {spec: PoolParameters{Shared: new(true)}, observed: "dir", want: true},
		"Ceph for one host":    {spec: PoolParameters{Type: PoolRBD, Shared: new(false)}, observed: "rbd", want: false},
	} {
		pool := Pool{Spec: PoolSpec{ForProvider: c.spec}, Status: PoolStatus{AtProvider: PoolObservation{Type: c.observed}}}
		if got := pool.IsShared(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
