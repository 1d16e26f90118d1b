# The krew manifest. hack/fill-manifests.sh fills in the version, URLs and checksums from a release's archives.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: fluxverify
spec:
  version: v${VERSION}
  homepage: https://github.com/fluxverify/kubectl-fluxverify
  shortDescription: Verify that Flux works, or say why not
  description: |
    Checks a Flux installation after a bootstrap or an upgrade: readiness,
    leader Leases, probes, versions, CRDs, Services and the root sync.
    It waits for a rollout, names the root cause of a failure with a next
    step, and gives an exit code that scripts can gate on.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_linux_amd64.tar.gz
      sha256: "${SHA256}"
      bin: kubectl-fluxverify
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_linux_arm64.tar.gz
      sha256: "${SHA256}"
      bin: kubectl-fluxverify
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_darwin_amd64.tar.gz
      sha256: "${SHA256}"
      bin: kubectl-fluxverify
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_darwin_arm64.tar.gz
      sha256: "${SHA256}"
      bin: kubectl-fluxverify
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_windows_amd64.zip
      sha256: "${SHA256}"
      bin: kubectl-fluxverify.exe
    - selector:
        matchLabels: {os: windows, arch: arm64}
      uri: ${BASE_URL}/kubectl-fluxverify_${VERSION}_windows_arm64.zip
      sha256: "${SHA256}"
      bin: kubectl-fluxverify.exe
