global:
  # -- Replaces the registry of every image.
  imageRegistry: ""
  # -- Pull secrets for every pod.
  imagePullSecrets: []
  # -- The storage class of every claim.
  storageClass: ""

# -- Replaces the chart's name in labels.
nameOverride: ""
# -- Replaces the name of every object.
fullnameOverride: ""
# -- The cluster's DNS domain.
clusterDomain: cluster.local
# -- Labels for every object.
commonLabels: {}
# -- Annotations for every object.
commonAnnotations: {}
# -- Further objects, which may hold templates.
extraObjects: []

image:
  registry: ""
  repository: webapp
  # -- By default, the chart's appVersion.
  tag: ""
  # -- Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent

# -- Ignored with autoscaling.
replicaCount: 1
revisionHistoryLimit: 3
terminationGracePeriodSeconds: 30
priorityClassName: ""
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 1
    maxUnavailable: 0

podLabels: {}
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "{{ .Values.ports.metrics }}"
podSecurityContext:
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  runAsUser: 10001
  runAsGroup: 10001
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 256Mi

nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
# -- By default, pods prefer a node each.
affinity: {}

extraArgs: []
extraVolumes: []
extraVolumeMounts: []
initContainers: []
sidecars: []

# -- Environment variables, which may hold templates.
env:
  TZ: UTC
  LOG_FORMAT: json
  SERVICE_NAME: '{{ include "webapp.fullname" . }}'
  SERVICE_HOST: '{{ include "webapp.host" . }}'

ports:
  http: 8080
  metrics: 9797

probes:
  startup:
    enabled: true
    path: /healthz
    periodSeconds: 5
    timeoutSeconds: 2
    failureThreshold: 30
  liveness:
    enabled: true
    path: /healthz
    periodSeconds: 10
    timeoutSeconds: 2
    failureThreshold: 3
  readiness:
    enabled: true
    path: /healthz
    periodSeconds: 5
    timeoutSeconds: 2
    failureThreshold: 3

# -- The app's own file of settings, which may hold templates.
config:
  server:
    listen: ":{{ .Values.ports.http }}"
    readTimeout: 30s
    writeTimeout: 30s
    idleTimeout: 2m
    maxBodyBytes: 1048576
    compression: true
    trustedProxies: []
  log:
    level: info
    sampling:
      initial: 100
      thereafter: 10
  database:
    path: /data/app.db
    maxOpenConnections: 20
    maxIdleConnections: 5
    connectionLifetime: 30m
    migrateOnStart: true
  cache:
    size: 4096
    ttl: 5m
    eviction: lru
  sessions:
    cookie: session
    lifetime: 24h
    secure: true
    sameSite: lax
  rateLimit:
    enabled: true
    perSecond: 50
    burst: 100
  cors:
    origins: []
    methods: [GET, POST, PUT, DELETE]
    maxAge: 10m
  tracing:
    enabled: false
    endpoint: ""
    ratio: 0.1
  workers:
    mail:
      concurrency: 2
      retries: 5
    thumbnails:
      concurrency: 4
      retries: 2
    reports:
      concurrency: 1
      retries: 0

auth:
  # -- A Secret with the keys username and password, in place of the chart's.
  existingSecret: ""
  username: admin
  password: change-me

serviceAccount:
  create: true
  name: ""
  annotations: {}
  automount: true

rbac:
  create: true
  rules:
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch]
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, update]

service:
  type: ClusterIP
  clusterIP: None
  port: 80
  annotations: {}

ingress:
  enabled: true
  className: ""
  annotations: {}
  hosts:
    - host: "{{ .Release.Name }}.example.com"
      paths:
        - path: /
          pathType: Prefix
  tls: []

persistence:
  enabled: true
  # -- A claim in place of the chart's.
  existingClaim: ""
  storageClass: ""
  accessModes: [ReadWriteMany]
  size: 1Gi
  mountPath: /data
  annotations: {}

networkPolicy:
  enabled: true
  # -- Who may reach the app. By default, anyone.
  from: []
  egress: []

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 5
  # -- Target use of each resource, in percent.
  targets:
    cpu: 80
    memory: 80
  behavior: {}

serviceMonitor:
  # -- Has no effect without Prometheus Operator's CRDs.
  enabled: true
  interval: 30s
  scrapeTimeout: 10s
  relabelings: []

backup:
  enabled: false
  schedule: "0 3 * * *"
  keep: 7
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
