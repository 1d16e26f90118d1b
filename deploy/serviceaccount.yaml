apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluxverify
  namespace: flux-system
