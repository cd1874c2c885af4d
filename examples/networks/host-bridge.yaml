# A guest on the networks that the host is on. libvirt serves no DHCP there, so the guest needs
# qemu-guest-agent to report its address, or the address is declared.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: office
spec:
  forProvider:
    mode: bridge
    bridge: br0
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Domain
metadata:
  name: router
spec:
  writeConnectionSecretToRef: {name: router}
  forProvider:
    memory: 1Gi
    disks:
      - name: root
        volume: {pool: images, name: router.qcow2} # a disk that the host has already
    interfaces:
      - name: office
        networkRef: {name: office}
      - name: storage
        macvtap: {device: vlan1310}
        addresses: [10.13.10.4]
      - name: tenants
        bridge: ovs0
        virtualPort: {type: openvswitch}
        vlan: {id: 1316}
