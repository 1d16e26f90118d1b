version: "2"
run:
  build-tags: [e2e, bench]
  timeout: 15m
linters:
  default: standard
  disable:
    - govet # make lint runs go vet itself
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    staticcheck:
      # The defaults, less QF1008: naming an embedded field often says which of several is meant.
      # The last five need facts about every function of every dependency, which takes minutes.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008, -S1011, -SA4017, -SA4018, -SA4023, -SA5012]
    depguard:
      # The directions of docs/architecture.md.
      rules:
        engine:
          files: ["**/internal/verdict/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/cluster/access
            - github.com/fluxverify/kubectl-fluxverify/internal/model
            - github.com/fluxverify/kubectl-fluxverify/internal/timing
          deny:
            - {pkg: github.com/fluxverify/, desc: the engine knows no rule}
        waiters:
          files: ["**/pkg/waiters/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/, desc: this package knows nothing of Flux}
            - {pkg: github.com/fluxcd/, desc: this package knows nothing of Flux}
        health-knows-no-mode:
          files: ["**/internal/{health,model}/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/rules, desc: every rule gets the same answer}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/expect, desc: every rule gets the same answer}
        judging-does-no-io:
          files: ["**/internal/rules/**", "**/internal/{verdict,flux/install,health,model}/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: os, desc: rules get data and no client}
            - {pkg: k8s.io/client-go, desc: rules get data and no client}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube, desc: rules get data and no client}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect, desc: rules get data and no client}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/text, desc: text is masked only where it leaves}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/pkg/, desc: rules get data and no client}
        reading-judges-nothing:
          files: ["**/internal/cluster/collect/**", "**/internal/cluster/kube/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/rules, desc: reads go by the plan that is passed in}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/health, desc: reads go by the plan that is passed in}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/pkg/verify, desc: reads go by the plan that is passed in}
        command-line:
          files: ["**/internal/{cli,cli/render}/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube, desc: the one way in is pkg/verify}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect, desc: the one way in is pkg/verify}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fluxverify/kubectl-fluxverify]
