# A data disk that stays on the host when its resource is deleted. It is in the Pool of pool.yaml.
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Volume
metadata:
  name: db-data
spec:
  managementPolicies: [Observe, Create, Update]
  forProvider:
    poolRef: {name: scratch}
    capacity: 100Gi
