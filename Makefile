SHELL := bash
.SHELLFLAGS := -euo pipefail -c

export FLUXVERIFY_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fluxverify
export PATH := $(FLUXVERIFY_TOOLS)/bin:$(PATH)
# Each set of build flags compiles all of client-go anew, so all but test-race share the release's.
export CGO_ENABLED ?= 0
# golangci-lint stores findings under the path of the checkout that it first saw, and reports them from there in any other.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
# The compiler and the linters spend a third of their time collecting garbage, unless told to wait until it matters.
roomy := GOGC=off GOMEMLIMIT=3GiB

PLUGIN := bin/kubectl-fluxverify
TESTED = $(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)
SCRIPTS = $(shell git ls-files '*.sh' '*/runbook-stubs/*' .ci/run kubectl_complete-fluxverify)

# e2e and bench start a throwaway node, unless E2E_KUBECONFIG or BENCH_KUBECONFIG names a cluster.
# Neither reads KUBECONFIG, which many shells point at a cluster that matters.
on_node := $(CURDIR)/test/node/cluster.sh with

.PHONY: help build compile test test-race test-oldest lint e2e example demo bench generate release-check

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/kubectl-fluxverify.
	$(roomy) go build -o $(PLUGIN) ./cmd/kubectl-fluxverify

compile: ## Compile what test and lint share, so that they can run side by side.
	$(roomy) go build ./...

test: ## Test the judge on recordings, and the binary on a real API server.
	hack/tools.sh old-apiserver
	assets=$$(hack/tools.sh control-plane); \
	KUBEBUILDER_ASSETS=$$assets GOGC=400 go test -vet=off -timeout 20m $(TEST_ARGS) $(TESTED)

test-race: ## The same, with the tests and the binary under the race detector.
	CGO_ENABLED=1 GOFLAGS="$$(go env GOFLAGS) -race" $(MAKE) test

test-oldest: ## Test the binary on the API server of the oldest Kubernetes that is supported.
	hack/tools.sh old-apiserver
	assets=$$(hack/tools.sh oldest); \
	KUBEBUILDER_ASSETS=$$assets GOGC=400 go test -vet=off -timeout 20m ./test/integration -pose-as v1.34.3 $(TEST_ARGS)

lint: ## Lint the Go code, the shell scripts and the workflows.
	hack/tools.sh lint
	$(roomy) go vet -tags e2e ./...
	$(roomy) golangci-lint run ./...
	shellcheck --external-sources $(SCRIPTS)
	actionlint

e2e: build ## Break real pods on a real kubelet, and check each verdict.
	hack/tools.sh clients
	$(roomy) go test -c -vet=off -tags e2e -o bin/e2e.test ./test/e2e
	cd test/e2e && $(if $(E2E_KUBECONFIG),E2E_KUBECONFIG=$(abspath $(E2E_KUBECONFIG)),$(on_node)) \
		../../bin/e2e.test -test.v -test.parallel 4 -test.timeout 25m $(E2E_ARGS)

example: build ## Judge a pull request to examples/fleet, with no cluster, no root and no network.
	@hack/example.sh $(PLUGIN)

demo: ## Run the example, and then a pull request, a merge and an upgrade on a throwaway cluster.
	@hack/demo.sh

bench: build ## Measure the plugin against flux, helm and kubectl.
	hack/tools.sh clients helm
	go build -o bin/bench ./test/bench
	assets=$$(hack/tools.sh control-plane); \
	KUBEBUILDER_ASSETS=$$assets $(if $(BENCH_KUBECONFIG),KUBECONFIG=$(BENCH_KUBECONFIG),$(on_node) test/node/flux.sh with) \
		bash -c 'bin/bench -kubeconfig "$$KUBECONFIG" -plugin $(PLUGIN) -flux "$$(command -v flux)" "$$@"' bench $(BENCH_ARGS)

generate: ## Refresh the generated files.
	go generate ./...

release-check: ## Build a snapshot release, then install and run it in every supported way.
	hack/release-check.sh
