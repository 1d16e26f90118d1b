formatVersion: 1
profiles:
  - name: kustomize-controller
    role: flux
    images: [flux-kustomize-controller, fluxcd-kustomize-controller]
    default: true
    versions:
      - {since: v0.0.0, lockName: 7593cc5d.fluxcd.io, retryPeriod: 2s}
      - {since: v0.10.0, lockName: kustomize-controller-leader-election, retryPeriod: 5s}
      - {since: v1.0.0, shardsLock: true}
    apis:
      - crd: kustomizations.kustomize.toolkit.fluxcd.io
        kind: Kustomization
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.8"}, {name: v1, since: "2.0"}]
