name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test-race, test-oldest, demo]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}

  # Hosted runners have cgroup v2 and a registry, so the suite runs on kind, with the real Flux controllers.
  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - uses: helm/kind-action@v1
        with:
          version: v0.31.0
          node_image: kindest/node:v1.34.3
      - run: make e2e E2E_KUBECONFIG="$HOME/.kube/config"
        env:
          E2E_RECORDINGS: ${{ runner.temp }}/recordings
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: recordings
          path: ${{ runner.temp }}/recordings
