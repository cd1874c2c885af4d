# What an application team needs. Bind it in the team's namespace with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: libvirt-machine-user
rules:
  - apiGroups: [compute.libvirt.crossplane.io, compute.libvirt.m.crossplane.io]
    resources: [virtualmachines, instances, catalogues]
    verbs: [get, list, watch, create, update, patch, delete]
  # For user-data, addresses and the console log.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events, services]
    verbs: [get, list, watch]
