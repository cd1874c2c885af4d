# A host over SSH, for the resources of two namespaces. Make its Secret first:
#
#   ssh-keyscan kvm1.example.com > known_hosts    # then compare the fingerprints with the host's
#   kubectl -n crossplane-system create secret generic kvm1 \
#     --from-file=ssh-privatekey=id_ed25519 --from-file=known_hosts
apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: kvm1
spec:
  uri: qemu+ssh://crossplane@kvm1.example.com/system
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: kvm1}
  allowedNamespaces: [infra, libvirt-machines]
