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
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/live, desc: rules get data and no client}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: rules get only the summary of a change}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/text, desc: text is masked only where it leaves}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/pkg/, desc: rules get data and no client}
        reading-judges-nothing:
          files: ["**/internal/cluster/collect/**", "**/internal/cluster/{kube,live}/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/rules, desc: reads go by the plan that is passed in}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/health, desc: reads go by the plan that is passed in}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/pkg/verify, desc: reads go by the plan that is passed in}
        reading-knows-no-change:
          files: ["**/internal/cluster/{collect,kube}/*.go"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: pkg/verify joins the two pipelines}
        change:
          files: ["**/internal/change/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cli, desc: a change asks only a state.Cluster and gives only a model.Change}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/, desc: a change asks only a state.Cluster and gives only a model.Change}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/rules, desc: a change asks only a state.Cluster and gives only a model.Change}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/watch, desc: a change asks only a state.Cluster and gives only a model.Change}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/pkg/verify, desc: a change asks only a state.Cluster and gives only a model.Change}
        change-source:
          files: ["**/internal/change/source/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/source
            - github.com/fluxverify/kubectl-fluxverify/internal/format/
            - github.com/fluxverify/kubectl-fluxverify/internal/once
          deny:
            - {pkg: github.com/fluxverify/, desc: a source knows only files}
        change-build:
          files: ["**/internal/change/build/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/build
            - github.com/fluxverify/kubectl-fluxverify/internal/change/field
            - github.com/fluxverify/kubectl-fluxverify/internal/change/source$
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: a build gets files and fetches none}
        change-manifests:
          files: ["**/internal/change/{diff,field,schema}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/build$
            - github.com/fluxverify/kubectl-fluxverify/internal/change/field
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: these know single objects and no state}
        change-state:
          files: ["**/internal/change/state/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/build
            - github.com/fluxverify/kubectl-fluxverify/internal/change/field
            - github.com/fluxverify/kubectl-fluxverify/internal/change/schema
            - github.com/fluxverify/kubectl-fluxverify/internal/change/source
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cause, desc: a state judges nothing}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: a state judges nothing}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/health, desc: a state judges nothing}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/verdict, desc: a state judges nothing}
        change-predict:
          files: ["**/internal/change/predict/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/build
            - github.com/fluxverify/kubectl-fluxverify/internal/change/diff
            - github.com/fluxverify/kubectl-fluxverify/internal/change/field
            - github.com/fluxverify/kubectl-fluxverify/internal/change/schema
            - github.com/fluxverify/kubectl-fluxverify/internal/change/source$
            - github.com/fluxverify/kubectl-fluxverify/internal/change/state
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: a check gets a step and its options}
        command-line:
          files: ["**/internal/cli/**"]
          list-mode: lax
          allow:
            - github.com/fluxverify/kubectl-fluxverify/internal/change/source/git
          deny:
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/change, desc: the one way in is pkg/verify}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/live, desc: the one way in is pkg/verify}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube, desc: the one way in is pkg/verify}
            - {pkg: github.com/fluxverify/kubectl-fluxverify/internal/cluster/collect, desc: the one way in is pkg/verify}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fluxverify/kubectl-fluxverify]
