apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: books
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/books
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
