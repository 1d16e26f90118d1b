image: registry.example.com/books
replicaCount: 1
persistence:
  enabled: false
  size: 10Gi
