apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fluxverify-watch
  namespace: flux-system
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
