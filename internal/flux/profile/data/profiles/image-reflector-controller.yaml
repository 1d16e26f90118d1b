formatVersion: 1
profiles:
  - name: image-reflector-controller
    role: flux
    images: [flux-image-reflector-controller, fluxcd-image-reflector-controller]
    versions:
      - {since: v0.0.0, lockName: e189b2df.fluxcd.io, retryPeriod: 2s}
      - {since: v0.8.0, lockName: image-reflector-controller-leader-election, retryPeriod: 5s}
      - {since: v0.27.0, shardsLock: true}
    apis:
      - crd: imagepolicies.image.toolkit.fluxcd.io
        kind: ImagePolicy
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1, since: "2.7"}]
      - crd: imagerepositories.image.toolkit.fluxcd.io
        kind: ImageRepository
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1, since: "2.7"}]
