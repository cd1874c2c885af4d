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
            - "**/internal/owner/**"
            - "**/internal/render/**"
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
          files: ["**/internal/hosts/**", "**/internal/inventory/**", "**/internal/notready/**", "**/internal/storage/**"]
          deny:
            - pkg: github.com/providerlibvirt/provider-libvirt/internal/controller
              desc: controllers depend on hosts and storage, never the reverse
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
