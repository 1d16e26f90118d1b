# The image for deploy/. goreleaser builds it around the static binary of the release.
# A pod is given the API server's CA with its service account, so the image needs no other file.
FROM scratch
COPY kubectl-fluxverify /kubectl-fluxverify
USER 65534:65534
ENTRYPOINT ["/kubectl-fluxverify"]
