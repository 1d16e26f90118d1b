name: source-watcher
role: flux
servesArtifacts: true
services: [source-watcher]
eras:
  - {since: v2.0.0, lockName: source-watcher-leader-election, retryPeriod: 5s}
  - {since: v2.2.1, shardsLock: true}
apis:
  - crd: artifactgenerators.source.extensions.fluxcd.io
    versions: [{name: v1beta1, since: "2.7"}]
  - crd: externalartifacts.source.toolkit.fluxcd.io
    borrowed: true
    versions: [{name: v1, since: "2.7"}]
