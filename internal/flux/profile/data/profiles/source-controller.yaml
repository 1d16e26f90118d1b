formatVersion: 1
profiles:
  - name: source-controller
    role: flux
    images: [flux-source-controller, fluxcd-source-controller]
    default: true
    servesArtifacts: true
    services: [source-controller]
    versions:
      - {since: v0.0.0, lockName: 305740c0.fluxcd.io, retryPeriod: 2s}
      - {since: v0.10.0, lockName: source-controller-leader-election, retryPeriod: 5s}
      - {since: v1.0.0, shardsLock: true}
    apis:
      - crd: buckets.source.toolkit.fluxcd.io
        kind: Bucket
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.4"}]
      - crd: gitrepositories.source.toolkit.fluxcd.io
        kind: GitRepository
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.0"}]
      - crd: helmcharts.source.toolkit.fluxcd.io
        kind: HelmChart
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.3"}]
      - crd: helmrepositories.source.toolkit.fluxcd.io
        kind: HelmRepository
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.3"}]
      - crd: ocirepositories.source.toolkit.fluxcd.io
        kind: OCIRepository
        since: "0.32"
        versions: [{name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.6"}]
