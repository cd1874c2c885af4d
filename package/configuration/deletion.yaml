# What deleting a VirtualMachine or an Instance needs besides the Configuration, which cannot hold these kinds.
#
# Crossplane passes on no edit once a deletion has begun. So only the API server can keep a deletion
# from overtaking a change to reclaimPolicy: Retain.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: libvirt-retained-disks
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [compute.libvirt.crossplane.io, compute.libvirt.m.crossplane.io]
        apiVersions: ["*"]
        resources: [virtualmachines, instances]
        operations: [UPDATE, DELETE]
  variables:
    - name: deleting
      expression: has(oldObject.metadata.deletionTimestamp)
    # These are the disks that the request asks to retain, and that a deletion would destroy.
    - name: atRisk
      expression: >-
        (request.operation == 'DELETE' ? oldObject : object).spec.?dataDisks.orValue([]).filter(disk, disk.reclaimPolicy == 'Retain' &&
        oldObject.?status.?dataDisks.orValue([]).exists(actual, actual.name == disk.name && actual.reclaimPolicy == 'Delete')).map(disk, disk.name)
  validations:
    - expression: request.operation != 'DELETE' || variables.deleting || size(variables.atRisk) == 0
      messageExpression: >-
        'dataDisks[' + string(variables.atRisk[0]) + '].reclaimPolicy: Retain is not in effect yet, so deleting would destroy the disk: try again in a moment'
    - expression: >-
        request.operation != 'UPDATE' || !variables.deleting || size(variables.atRisk) == 0 || object.spec.dataDisks == oldObject.spec.?dataDisks.orValue([])
      messageExpression: >-
        'dataDisks[' + string(variables.atRisk[0]) + '].reclaimPolicy: the deletion has begun, and Retain comes too late: ask the platform team at once to keep the Volume'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: libvirt-retained-disks
spec:
  policyName: libvirt-retained-disks
  validationActions: [Deny]
---
# With this role the provider shows on a claim what its deletion waits for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: libvirt-claim-status
rules:
  - apiGroups: [compute.libvirt.crossplane.io, compute.libvirt.m.crossplane.io]
    resources: [virtualmachines, xvirtualmachines, instances]
    verbs: [get]
  - apiGroups: [compute.libvirt.crossplane.io, compute.libvirt.m.crossplane.io]
    resources: [virtualmachines/status, xvirtualmachines/status, instances/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: libvirt-claim-status
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: libvirt-claim-status}
subjects:
  # Crossplane names the provider's service account anew with each revision, so this names its namespace.
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:crossplane-system"}
