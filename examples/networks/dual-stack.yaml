# IPv4 and IPv6 on one network, both behind NAT, with a reservation in each family.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: dual
spec:
  forProvider:
    subnets:
      - cidr: 192.168.101.0/24
      - cidr: fd00:101::/64
    # Without this libvirt routes IPv6, and translates only IPv4.
    xmlPatches:
      - {op: Add, path: /network/forward, xml: "<nat ipv6='yes'/>"}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Domain
metadata:
  name: api
spec:
  writeConnectionSecretToRef: {name: api}
  forProvider:
    memory: 1Gi
    disks:
      - name: root
        volume: {pool: images, name: api.qcow2} # a disk that the host has already
    interfaces:
      - name: eth0
        networkRef: {name: dual}
        addresses: [192.168.101.4, "fd00:101::4"]
        # The guest must send this name in its DHCPv6 requests. Otherwise give its duid.
        hostname: api
        waitFor: DualStack
