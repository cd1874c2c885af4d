# A containerDisk from a private registry, into the Pool of pool.yaml.
apiVersion: v1
kind: Secret
metadata:
  name: registry
stringData:
  username: reader
  password: change-me
---
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata:
  name: appliance-2.4
spec:
  forProvider:
    poolRef: {name: scratch}
    source:
      url: oci://registry.example/disks/appliance:2.4
      credentialsSecretRef: {name: registry}
