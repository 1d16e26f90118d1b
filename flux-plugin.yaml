# The manifest for Flux's plugin catalog. hack/fill-manifests.sh fills it in, as it does krew.yaml.
apiVersion: cli.fluxcd.io/v1beta1
kind: Plugin
name: verify
description: Verify that Flux works, or say why not
homepage: https://github.com/fluxverify/kubectl-fluxverify
source: https://github.com/fluxverify/kubectl-fluxverify
bin: flux-verify
versions:
  - version: ${VERSION}
    platforms:
      - os: linux
        arch: amd64
        url: ${BASE_URL}/flux-verify_${VERSION}_linux_amd64.tar.gz
        checksum: sha256:${SHA256}
      - os: linux
        arch: arm64
        url: ${BASE_URL}/flux-verify_${VERSION}_linux_arm64.tar.gz
        checksum: sha256:${SHA256}
      - os: darwin
        arch: amd64
        url: ${BASE_URL}/flux-verify_${VERSION}_darwin_amd64.tar.gz
        checksum: sha256:${SHA256}
      - os: darwin
        arch: arm64
        url: ${BASE_URL}/flux-verify_${VERSION}_darwin_arm64.tar.gz
        checksum: sha256:${SHA256}
      - os: windows
        arch: amd64
        url: ${BASE_URL}/flux-verify_${VERSION}_windows_amd64.zip
        checksum: sha256:${SHA256}
      - os: windows
        arch: arm64
        url: ${BASE_URL}/flux-verify_${VERSION}_windows_arm64.zip
        checksum: sha256:${SHA256}
