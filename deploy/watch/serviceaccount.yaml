apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluxverify-watch
  namespace: flux-system
