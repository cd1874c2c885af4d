package address

import (
	"net/netip"
	"testing"

	"pgregory.net/rapid"
)

func TestChooseGivesEachAddressOfItsRangesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := netip.MustParseAddr(rapid.SampledFrom([]string{"10.0.0.250", "255.255.255.200", "fd00::fffa", "fd00::ffff:ffff:ffff:fffa"}).Draw(t, "first"))
		var ranges []Range
		left := map[netip.Addr]bool{}
		for _, size := range rapid.SliceOfN(rapid.IntRange(1, 12), 1, 3).Draw(t, "sizes") {
			r := Range{First: first}
			for range size {
				left[first], r.Last, first = true, first, first.Next()
			}
			ranges, first = append(ranges, r), first.Next()
		}
		given := map[netip.Addr]bool{}
		for {
			ip := Choose(ranges, rapid.String().Draw(t, "mac"), func(ip netip.Addr) bool { return !given[ip] })
			if !ip.IsValid() {
				break
			}
			if !left[ip] {
				t.Fatalf("%s is outside %v, or was given twice", ip, ranges)
			}
			given[ip] = true
			delete(left, ip)
		}
		if len(left) > 0 {
			t.Fatalf("%v were never given", left)
		}
	})
}

func TestChooseInAHugeRangeFollowsFromTheMAC(t *testing.T) {
	huge := []Range{{netip.MustParseAddr("fd00::1"), netip.MustParseAddr("fd00:0:0:ff::")}}
	choose := func(mac string) netip.Addr { return Choose(huge, mac, netip.Addr.IsValid) }
	if a, again, b := choose("52:00:00:00:00:01"), choose("52:00:00:00:00:01"), choose("52:00:00:00:00:02"); a != again || a == b || huge[0].Last.Less(a) {
		t.Errorf("got %s, %s and %s", a, again, b)
	}
}

func TestFromMAC(t *testing.T) {
	if got := FromMAC(netip.MustParsePrefix("fe80::/64"), "52:54:00:12:34:56").String(); got != "fe80::5054:ff:fe12:3456" {
		t.Errorf("got %s", got)
	}
}
