# An example that puts each verdict on its commit. Set the address, and create the Secret:
#   kubectl -n flux-system create secret generic github-status --from-literal token=TOKEN
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: fluxverify
  namespace: flux-system
spec:
  type: github
  address: https://github.com/example/fleet
  secretRef:
    name: github-status
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: fluxverify
  namespace: flux-system
spec:
  providerRef:
    name: fluxverify
  # With "error", no pass and no mend would reach the commit.
  eventSeverity: info
  eventSources:
    # The verdicts on the source NAME come as those of fluxverify.NAME, of the same kind and namespace.
    - kind: GitRepository
      name: fluxverify.flux-system
