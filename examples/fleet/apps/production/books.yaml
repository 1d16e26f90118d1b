apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: books
  namespace: shop
spec:
  values:
    replicaCount: 2
    persistence:
      enabled: true
