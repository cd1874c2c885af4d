# What VirtualMachine and Instance need besides the Configuration, which cannot hold these kinds.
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
# This is deletionProtection. The provider looks for the policy and its binding by name, and a protected claim is not Ready without them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: libvirt-deletion-protection
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [compute.libvirt.crossplane.io, compute.libvirt.m.crossplane.io]
        apiVersions: ["*"]
        resources: [virtualmachines, xvirtualmachines, instances]
        operations: [DELETE]
      - apiGroups: [libvirt.m.crossplane.io]
        apiVersions: ["*"]
        resources: [domains, volumes, snapshots]
        operations: [DELETE]
  variables:
    - name: protected
      expression: >-
        oldObject.spec.?deletionProtection.orValue(false) ||
        oldObject.metadata.?labels[?'compute.libvirt.crossplane.io/deletion-protection'].hasValue()
    # Crossplane deletes a claim's parts by name, also before they have heard that the protection has ended.
    # A namespace that is being deleted removes all objects of a kind at once, with no name.
    - name: partByName
      expression: >-
        (request.resource.group == 'libvirt.m.crossplane.io' || has(oldObject.spec.claimRef)) && request.?name.orValue('') != ''
  validations:
    - expression: "!variables.protected || variables.partByName || has(oldObject.metadata.deletionTimestamp)"
      reason: Forbidden
      message: "the machine has deletionProtection: set it to false in the claim, and then delete"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: libvirt-deletion-protection
spec:
  policyName: libvirt-deletion-protection
  validationActions: [Deny]
---
# With this role the provider reads what a claim asks for, makes its Service, checks its protection, and shows what its deletion waits for.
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
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, update, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, create, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [libvirt-deletion-protection]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: libvirt-claim-status
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: libvirt-claim-status}
subjects:
  # Crossplane names the provider's service account anew with each revision, so this names its namespace.
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:crossplane-system"}
