# The apps of the demo, which fills in the port of the second.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: node.invalid/httpd:1
          args: [-f, -p, "8080"]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: node.invalid/httpd:1
          args: [-f, -p, "CHECKOUT_PORT"]
