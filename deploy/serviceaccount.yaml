apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluxverify-job
  namespace: flux-system
