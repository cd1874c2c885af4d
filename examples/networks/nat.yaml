# A NAT network, and a guest whose address and name are reserved before its first boot.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Network
metadata:
  name: lan
spec:
  forProvider:
    domain: vm
    subnets:
      - cidr: 192.168.100.0/24
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Domain
metadata:
  name: web
spec:
  writeConnectionSecretToRef: {name: web}
  forProvider:
    memory: 1Gi
    disks:
      - name: root
        volume: {pool: images, name: web.qcow2} # a disk that the host has already
    interfaces:
      - name: eth0
        networkRef: {name: lan}
        addresses: [192.168.100.4]
        hostname: web
