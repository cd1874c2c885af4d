# A Prometheus rule file about single machines. Each alert has the labels tenant and claim, by which it can be routed to its team.
groups:
  - name: provider-libvirt-machines
    rules:
      - alert: LibvirtMachineNotAnswering
        expr: (provider_libvirt_machine_up and on (config) provider_libvirt_host_connected == 1) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The QEMU of {{ $labels.domain_namespace }}/{{ $labels.domain }} on {{ $labels.config }} does not answer."
      - alert: LibvirtMachineCPUBusy
        expr: rate(provider_libvirt_machine_cpu_seconds_total[5m]) / provider_libvirt_machine_vcpus > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.domain_namespace }}/{{ $labels.domain }} has used over 90% of its virtual CPUs for an hour."
      - alert: LibvirtMachineDiskSlow
        expr: rate(provider_libvirt_machine_disk_seconds_total[5m]) / (rate(provider_libvirt_machine_disk_requests_total[5m]) > 0) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.direction }} on disk {{ $labels.disk }} of {{ $labels.domain_namespace }}/{{ $labels.domain }} takes over 250 ms on average."
      - alert: LibvirtMachineDropsPackets
        expr: rate(provider_libvirt_machine_network_drops_total[5m]) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Interface {{ $labels.interface }} of {{ $labels.domain_namespace }}/{{ $labels.domain }} drops over ten packets a second."
