version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - godox
    - makezero
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [exportfs]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    depguard:
      rules:
        libvirt-stays-in-hypervisor:
          files: ["**/apis/**", "**/cmd/**", "**/internal/**", "!**/internal/hypervisor/**", "!$test"]
          deny:
            - pkg: github.com/digitalocean/go-libvirt
              desc: call libvirt through internal/hypervisor, which adds deadlines and typed errors
        pure-packages:
          files:
            - "**/internal/address/**"
            - "**/internal/bootconfig/**"
            - "**/internal/drift/**"
            - "**/internal/function/compose/**"
            - "**/internal/owner/**"
            - "**/internal/render/**"
            - "**/internal/schedule/**"
            - "**/internal/xmlpatch/**"
          deny:
            - pkg: k8s.io/client-go
              desc: pure packages take their inputs as arguments
            - pkg: sigs.k8s.io/controller-runtime
              desc: pure packages take their inputs as arguments
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/hypervisor
              desc: pure packages take host facts as arguments
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller
              desc: controllers depend on pure packages, never the reverse
        below-the-controllers:
          files: ["**/internal/**", "!**/internal/controller/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller
              desc: controllers depend on the other packages, never the reverse
        below-hosts:
          files: ["**/internal/**", "!**/internal/controller/**", "!**/internal/hosts/**", "!**/internal/move/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/hosts
              desc: a host is made of these packages, which take what they need as arguments
        only-setup-imports-config:
          files: ["**/internal/controller/*/**", "!**/internal/controller/config/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/config
              desc: no kind imports another; share code through hosts, storage or networks
        only-setup-imports-domain:
          files: ["**/internal/controller/*/**", "!**/internal/controller/domain/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/domain
              desc: no kind imports another; share code through hosts, storage or networks
        only-setup-imports-network:
          files: ["**/internal/controller/*/**", "!**/internal/controller/network/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/network
              desc: no kind imports another; share code through hosts, storage or networks
        only-setup-imports-pool:
          files: ["**/internal/controller/*/**", "!**/internal/controller/pool/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/pool
              desc: no kind imports another; share code through hosts, storage or networks
        only-setup-imports-snapshot:
          files: ["**/internal/controller/*/**", "!**/internal/controller/snapshot/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/snapshot
              desc: no kind imports another; share code through hosts, storage or networks
        only-setup-imports-volume:
          files: ["**/internal/controller/*/**", "!**/internal/controller/volume/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller/volume
              desc: no kind imports another; share code through hosts, storage or networks
        one-static-binary:
          files: ["**/apis/**", "**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - pkg: os/exec
              desc: the provider runs no helper programs
            - pkg: github.com/providerlibvirt/provider-libvirt/cluster
              desc: the lab and the tests are no part of the provider
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit, noctx]
      # crossplane-runtime takes the older event recorder, and reports a failure by Requeue.
      # A nolint comment would not do: whether staticcheck sees these depends on its cache.
      - linters: [staticcheck]
        text: "SA1019: .*(GetEventRecorderFor|Requeue) is deprecated"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
