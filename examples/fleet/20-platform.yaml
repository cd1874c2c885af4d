# Each of these is written once, and is on every host of the group.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata:
  name: machines
  namespace: libvirt-machines
spec:
  providerConfigRef: {kind: HostGroup, name: rack-1}
  forProvider:
    path: /var/lib/libvirt/images/machines
---
# Each host has a NAT network of its own with this subnet, so a guest is reached from its host.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: machines
  namespace: libvirt-machines
spec:
  providerConfigRef: {kind: HostGroup, name: rack-1}
  forProvider:
    subnets:
      - cidr: 192.168.150.0/24
---
# The lab's small guest. For a real image, see ../platform/images.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata:
  name: tiny
  namespace: libvirt-machines
spec:
  providerConfigRef: {kind: HostGroup, name: rack-1}
  forProvider:
    poolRef: {name: machines}
    replicated: true
    source:
      url: http://127.0.0.1:8880/guest.qcow2
