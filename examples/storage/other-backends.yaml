# Pools on storage that exists already. The provider formats none of it.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata:
  name: lvm
spec:
  forProvider:
    type: logical
    source: {name: vg0}
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata:
  name: nfs
spec:
  forProvider:
    type: netfs
    source:
      hosts: [{name: nfs.example}]
      dir: /export/vms # owned by nobody, or with no_root_squash by QEMU's user
      format: nfs
---
apiVersion: v1
kind: Secret
metadata:
  name: ceph
stringData:
  key: Y2hhbmdlLW1l # from: ceph auth get-key client.libvirt
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata:
  name: ceph
spec:
  forProvider:
    type: rbd
    source:
      hosts: [{name: mon1.example}, {name: mon2.example}]
      name: vms
      auth:
        username: libvirt
        passwordSecretRef: {name: ceph, key: key}
