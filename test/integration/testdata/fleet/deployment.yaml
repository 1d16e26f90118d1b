apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NAMESPACE}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: example.com/web:1
          ports: [{name: http, containerPort: 8080}]
          env: [{name: MODE, value: fast}]
          resources: {limits: {memory: 1Gi}}
