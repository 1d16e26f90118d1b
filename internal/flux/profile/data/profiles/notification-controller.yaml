formatVersion: 1
profiles:
  - name: notification-controller
    role: flux
    images: [flux-notification-controller, fluxcd-notification-controller]
    default: true
    receivesEvents: true
    services: [notification-controller, webhook-receiver]
    versions:
      - {since: v0.0.0, lockName: 4ae6d3b3.fluxcd.io, retryPeriod: 2s}
      - {since: v0.11.0, lockName: notification-controller-leader-election, retryPeriod: 5s}
    apis:
      - crd: alerts.notification.toolkit.fluxcd.io
        kind: Alert
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1beta3, since: "2.2"}, {name: v1, since: "2.10"}]
      - crd: providers.notification.toolkit.fluxcd.io
        kind: Provider
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1beta3, since: "2.2"}, {name: v1, since: "2.10"}]
      - crd: receivers.notification.toolkit.fluxcd.io
        kind: Receiver
        versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1, since: "2.0"}]
