name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the changelog needs the previous tag
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean --timeout 50m
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - name: Publish the krew and Flux plugin manifests
        run: |
          hack/fill-manifests.sh dist/manifests
          gh release upload "$GITHUB_REF_NAME" dist/manifests/*.yaml
        env:
          GH_TOKEN: ${{ github.token }}
