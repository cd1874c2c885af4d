apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: web, namespace: team}
spec:
  image: tiny
  memory: 192Mi
  diskSize: 128Mi
  dataDisks:
    - {name: cache, size: 8Mi, reclaimPolicy: Delete}
  # JSON can write the end of this key in more than one way.
  sshAuthorizedKeys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA R&D <café@example.invalid>"]
  userData: |
    #cloud-config
    timezone: UTC
  restartToken: first
  writeConnectionSecretToRef: {name: web}
---
apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: archive, namespace: team}
spec:
  image: tiny-copy
  # A bare number is bytes.
  memory: 201326592
  powerState: Stopped
  dataDisks:
    - {name: kept, size: 8192Ki}
  writeConnectionSecretToRef: {name: archive}
---
apiVersion: compute.libvirt.m.crossplane.io/v1alpha1
kind: Instance
metadata: {name: builder, namespace: team}
spec:
  image: tiny
  memory: 192Mi
  address: 192.168.150.11
  writeConnectionSecretToRef: {name: builder}
