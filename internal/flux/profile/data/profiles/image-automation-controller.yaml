formatVersion: 1
profiles:
  - name: image-automation-controller
    role: flux
    images: [flux-image-automation-controller, fluxcd-image-automation-controller]
    versions:
      - {since: v0.0.0, lockName: 79628f79.fluxcd.io, retryPeriod: 2s}
      - {since: v0.8.0, lockName: image-automation-controller-leader-election, retryPeriod: 5s}
      - {since: v0.32.0, shardsLock: true}
    apis:
      - crd: imageupdateautomations.image.toolkit.fluxcd.io
        kind: ImageUpdateAutomation
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, since: "2.3", removedIn: "2.9"}, {name: v1, since: "2.7"}]
