# A Prometheus rule file. With the Prometheus operator, make it the spec of a PrometheusRule.
groups:
  - name: provider-libvirt
    rules:
      - alert: LibvirtProviderAbsent
        expr: absent(provider_libvirt_host_connected)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The provider is down or not scraped, or has no host.
      - alert: LibvirtHostUnreachable
        expr: max by (config) (provider_libvirt_host_connected) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No connection to the host of {{ $labels.config }}. The config's Ready condition says why."
      - alert: LibvirtCallsFailing
        expr: |
          sum by (config) (rate(provider_libvirt_call_errors_total[10m]))
            / sum by (config) (rate(provider_libvirt_calls_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of the libvirt calls to {{ $labels.config }} fail."
      - alert: LibvirtCallsSlow
        expr: histogram_quantile(0.9, sum by (config, le) (rate(provider_libvirt_call_duration_seconds_bucket[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One in ten libvirt calls to {{ $labels.config }} takes over 2 s."
      - alert: LibvirtResourcesNotSynced
        expr: |
          max by (gvk) (crossplane_managed_resource_exists{gvk=~"libvirt.m.crossplane.io/.*"})
            - max by (gvk) (crossplane_managed_resource_synced) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of {{ $labels.gvk }} need a person, or are paused. See kubectl get libvirt -A."
      - alert: LibvirtResourcesNotReady
        expr: |
          max by (gvk) (crossplane_managed_resource_exists{gvk=~"libvirt.m.crossplane.io/.*"})
            - max by (gvk) (crossplane_managed_resource_ready) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of {{ $labels.gvk }} are not Ready. See kubectl get libvirt -A."
      - alert: LibvirtBackupOverdue
        expr: provider_libvirt_backup_age_seconds > provider_libvirt_backup_max_age_seconds
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "SnapshotSchedule {{ $labels.schedule_namespace }}/{{ $labels.schedule }} has missed a whole run. Its Ready condition says why."
      - alert: LibvirtGroupNearlyFull
        expr: |
          sum by (group, resource, pool) (provider_libvirt_group_free)
            / sum by (group, resource, pool) (provider_libvirt_group_room) < 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "HostGroup {{ $labels.group }} has under 10% of its {{ $labels.resource }} {{ $labels.pool }} free for new machines."
      - alert: LibvirtQuotaNearlyUsed
        expr: provider_libvirt_tenant_used / (provider_libvirt_tenant_quota > 0) > 0.9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }} uses over 90% of its quota of {{ $labels.resource }} on HostGroup {{ $labels.group }}."
      - alert: LibvirtAddressesSlow
        expr: histogram_quantile(0.5, sum by (le) (rate(provider_libvirt_time_to_address_seconds_bucket[1h]))) > 120
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Half of the guests take over two minutes to get an address.
