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
# Every host has this bridge, on one switch. So a guest keeps its address when it moves.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: machines
  namespace: libvirt-machines
spec:
  providerConfigRef: {kind: HostGroup, name: rack-1}
  forProvider:
    mode: bridge
    bridge: lan0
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
