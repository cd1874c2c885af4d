package address

import (
	"crypto/sha256"
	"encoding/binary"
	"net"
	"net/netip"
)

// Assignment is an address that an interface has for as long as it stays on its network. It is a stored format.
type Assignment struct {
	MAC string `json:"mac"`
	// Source is what the interface is attached to, such as "network lan".
	Source string     `json:"source"`
	IP     netip.Addr `json:"ip"`
	// Pooled is true for an address of an address pool.
	Pooled bool `json:"pooled,omitempty"`
}

// Range is the addresses from First to Last.
type Range struct {
	First netip.Addr `json:"start"`
	Last  netip.Addr `json:"end"`
}

// maxSpan bounds how far into a range a search may begin. An IPv6 range can be too large to count.
const maxSpan = 1 << 32

func (r Range) span() uint64 {
	first, last := r.First.As16(), r.Last.As16()
	if [8]byte(first[:8]) != [8]byte(last[:8]) {
		return maxSpan
	}
	return min(binary.BigEndian.Uint64(last[8:])-binary.BigEndian.Uint64(first[8:]), maxSpan-1) + 1
}

func (r Range) at(offset uint64) netip.Addr {
	bytes := r.First.As16()
	binary.BigEndian.PutUint64(bytes[8:], binary.BigEndian.Uint64(bytes[8:])+offset)
	if ip := netip.AddrFrom16(bytes).Unmap(); !ip.Less(r.First) {
		return ip
	}
	return r.First
}

// Choose gives a free address of the first range that has one, or the zero value. The search begins at a place that
// follows from the MAC. So a machine that is made again tends to get its address back, and a freed one is not reused at once.
func Choose(ranges []Range, mac string, free func(netip.Addr) bool) netip.Addr {
	seed := sha256.Sum256([]byte(mac))
	for _, r := range ranges {
		if r.Last.Less(r.First) {
			continue
		}
		start := r.at(binary.BigEndian.Uint64(seed[:]) % r.span())
		for ip := start; ; {
			if free(ip) {
				return ip
			}
			if ip = ip.Next(); !ip.IsValid() || r.Last.Less(ip) {
				ip = r.First
			}
			if ip == start {
				break
			}
		}
	}
	return netip.Addr{}
}

// FromMAC is the address that a guest forms by itself in an IPv6 subnet, by EUI-64.
func FromMAC(subnet netip.Prefix, mac string) netip.Addr {
	bytes := subnet.Masked().Addr().As16()
	if m, err := net.ParseMAC(mac); err == nil {
		copy(bytes[8:], []byte{m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
	}
	return netip.AddrFrom16(bytes)
}

// IsFromOtherMAC says whether an address is the one that FromMAC gives for another MAC than this.
func IsFromOtherMAC(ip netip.Addr, mac string) bool {
	bytes := ip.As16()
	return ip.Is6() && bytes[11] == 0xff && bytes[12] == 0xfe && ip != FromMAC(netip.PrefixFrom(ip, 64), mac)
}

// Single is the range that holds one address.
func Single(ip netip.Addr) netip.Prefix {
	return netip.PrefixFrom(ip, ip.BitLen())
}

// Texts writes addresses as text.
func Texts(ips []netip.Addr) (texts []string) {
	for _, ip := range ips {
		texts = append(texts, ip.String())
	}
	return texts
}
