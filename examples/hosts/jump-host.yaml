# A host behind a bastion. One key opens both, and known_hosts lists both:
#
#   ssh-keyscan -p 2222 bastion.example.com > known_hosts
#   ssh -p 2222 ops@bastion.example.com ssh-keyscan kvm2.internal.example.com >> known_hosts
#   kubectl -n crossplane-system create secret generic kvm2 \
#     --from-file=ssh-privatekey=id_ed25519 --from-file=known_hosts
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: kvm2
spec:
  uri: qemu+ssh://crossplane@kvm2.internal.example.com/system
  jumpHost: ssh://ops@bastion.example.com:2222
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: kvm2}
  allowedNamespaces: [infra]
