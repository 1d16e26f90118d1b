apiVersion: v1
kind: Service
metadata: {name: web, namespace: NAMESPACE}
spec:
  clusterIP: None
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
