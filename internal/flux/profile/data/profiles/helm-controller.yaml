formatVersion: 1
profiles:
  - name: helm-controller
    role: flux
    images: [flux-helm-controller, fluxcd-helm-controller]
    default: true
    versions:
      - {since: v0.0.0, lockName: 5b6ca942.fluxcd.io, retryPeriod: 2s}
      - {since: v0.9.0, lockName: helm-controller-leader-election, retryPeriod: 5s}
      - {since: v0.32.0, shardsLock: true}
    apis:
      - crd: helmreleases.helm.toolkit.fluxcd.io
        kind: HelmRelease
        versions: [{name: v2beta1, removedIn: "2.7"}, {name: v2beta2, since: "2.2", removedIn: "2.8"}, {name: v2, since: "2.3"}]
