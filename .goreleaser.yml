version: 2
project_name: kubectl-fluxverify

builds:
  - &plugin
    id: kubectl-fluxverify
    binary: kubectl-fluxverify
    main: ./cmd/kubectl-fluxverify
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/fluxverify/kubectl-fluxverify/internal/buildinfo.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # The same program. Under this name it is the plugin behind `flux verify`.
  - <<: *plugin
    id: flux-verify
    binary: flux-verify

# The names are those that Flux's plugin catalog expects: BINARY_VERSION_OS_ARCH.
archives:
  - &archive
    id: kubectl-fluxverify
    ids: [kubectl-fluxverify]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, kubectl_complete-fluxverify]
  - <<: *archive
    id: flux-verify
    ids: [flux-verify]
    files: [LICENSE]

# The catalog's updater reads BINARY_VERSION_checksums.txt. The one file covers all archives.
checksum:
  name_template: "flux-verify_{{ .Version }}_checksums.txt"

dockers:
  - ids: [kubectl-fluxverify]
    goarch: amd64
    use: buildx
    build_flag_templates: [--platform=linux/amd64]
    image_templates: ["ghcr.io/fluxverify/kubectl-fluxverify:{{ .Tag }}-amd64"]
  - ids: [kubectl-fluxverify]
    goarch: arm64
    use: buildx
    build_flag_templates: [--platform=linux/arm64]
    image_templates: ["ghcr.io/fluxverify/kubectl-fluxverify:{{ .Tag }}-arm64"]

docker_manifests:
  - name_template: "ghcr.io/fluxverify/kubectl-fluxverify:{{ .Tag }}"
    image_templates: &images
      - "ghcr.io/fluxverify/kubectl-fluxverify:{{ .Tag }}-amd64"
      - "ghcr.io/fluxverify/kubectl-fluxverify:{{ .Tag }}-arm64"
  - name_template: ghcr.io/fluxverify/kubectl-fluxverify:latest
    image_templates: *images
    skip_push: auto # not for a prerelease

release:
  github: {owner: fluxverify, name: kubectl-fluxverify}
  prerelease: auto
