# Images as vendors publish them, into the Pool of pool.yaml.
# One disk of an OVA. It is checked against the vendor's list, and converted to qcow2.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata:
  name: firewall-7.2
spec:
  forProvider:
    poolRef: {name: scratch}
    source:
      url: https://images.example/firewall-7.2.ova
      checksumURL: https://images.example/SHA256SUMS
      member: firewall-disk1.vmdk # needed only if the archive has several disks
---
# An initrd, which stays compressed.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata:
  name: installer-initrd
spec:
  forProvider:
    poolRef: {name: scratch}
    source:
      url: https://images.example/initrd.gz
      verbatim: true
