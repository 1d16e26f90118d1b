name: notification-controller
role: flux
default: true
receivesEvents: true
services: [notification-controller, webhook-receiver]
eras:
  - {since: v0.0.0, lockName: 4ae6d3b3.fluxcd.io, retryPeriod: 2s}
  - {since: v0.11.0, lockName: notification-controller-leader-election, retryPeriod: 5s}
apis:
  - crd: alerts.notification.toolkit.fluxcd.io
    versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1beta3, since: "2.2"}]
  - crd: providers.notification.toolkit.fluxcd.io
    versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1beta3, since: "2.2"}]
  - crd: receivers.notification.toolkit.fluxcd.io
    versions: [{name: v1beta1, removedIn: "2.7"}, {name: v1beta2, removedIn: "2.9"}, {name: v1, since: "2.0"}]
