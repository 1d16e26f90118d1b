formatVersion: 1
profiles:
  - name: flux-operator
    role: operator
    versions:
      - {since: v0.0.0, lockName: fluxcd-controller, retryPeriod: 2s, kubernetesMin: "1.22"}
      - {since: v0.3.0, lockName: flux-controller}
      - {since: v0.6.0, lockName: flux-operator}
      - {since: v0.15.0, electsByDefault: true}
      # These two releases bind their flags after setting the default, which undoes it.
      - {since: v0.39.0, electsByDefault: false, retryPeriod: 5s}
      - {since: v0.41.0, electsByDefault: true}
    apis:
      - crd: fluxinstances.fluxcd.controlplane.io
        kind: FluxInstance
