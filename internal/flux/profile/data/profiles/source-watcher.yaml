formatVersion: 1
profiles:
  - name: source-watcher
    role: flux
    images: [flux-source-watcher, fluxcd-source-watcher]
    servesArtifacts: true
    services: [source-watcher]
    versions:
      - {since: v2.0.0, lockName: source-watcher-leader-election, retryPeriod: 5s}
      - {since: v2.2.1, shardsLock: true}
    apis:
      - crd: artifactgenerators.source.extensions.fluxcd.io
        kind: ArtifactGenerator
        versions: [{name: v1beta1, since: "2.7"}]
      - crd: externalartifacts.source.toolkit.fluxcd.io
        kind: ExternalArtifact
        borrowed: true
        versions: [{name: v1, since: "2.7"}]
