apiVersion: v1
kind: Secret
metadata: {name: token, namespace: NAMESPACE}
stringData: {token: one}
