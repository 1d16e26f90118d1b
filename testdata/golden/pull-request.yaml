apiVersion: fluxverify/v1
causes:
- advice: 'Keep the field as it is, or mark the object with kustomize.toolkit.fluxcd.io/force:
    enabled so that Flux deletes and creates it. Look in estate/apps/web.yaml.'
  code: ApplyFailed
  commands: []
  consequences: []
  evidence:
  - 'Deployment/apps/web: spec.selector: Invalid value: ***: field is immutable'
  - Kustomization/flux-system/apps would stop
  fix: 'Keep the field as it is, or mark the object with kustomize.toolkit.fluxcd.io/force:
    enabled so that Flux deletes and creates it. Look in estate/apps/web.yaml.'
  origins:
  - estate/apps/web.yaml
  settled: false
  subjects:
  - Deployment/apps/web
  summary: 'Deployment/apps/web: the API server would refuse it'
- advice: 'Put it back, or put the trailer Fluxverify-Ignore: PersistentVolumeClaim/apps/ledger
    in the commit. Look in estate/apps/ledger.yaml.'
  code: DataPruned
  commands: []
  consequences: []
  evidence:
  - PersistentVolumeClaim/apps/ledger would be deleted, and it is bound
  fix: 'Put it back, or put the trailer Fluxverify-Ignore: PersistentVolumeClaim/apps/ledger
    in the commit. Look in estate/apps/ledger.yaml.'
  origins:
  - estate/apps/ledger.yaml
  settled: false
  subjects:
  - PersistentVolumeClaim/apps/ledger
  summary: 'PersistentVolumeClaim/apps/ledger: the change would delete data'
changes:
- action: update
  by: Kustomization/flux-system/apps
  cautions: []
  diff: []
  fields:
  - spec.selector.matchLabels.app
  - spec.selector.matchLabels.name
  - spec.template.metadata.labels.app
  - spec.template.metadata.labels.name
  origin: estate/apps/web.yaml
  subject: Deployment/apps/web
- action: update
  by: Kustomization/flux-system/apps
  cautions: []
  diff: []
  fields:
  - spec.timeout
  origin: estate/apps/shop.yaml
  subject: HelmRelease/apps/shop
- action: delete
  by: Kustomization/flux-system/apps
  cautions: []
  diff: []
  fields: []
  origin: estate/apps/ledger.yaml
  subject: PersistentVolumeClaim/apps/ledger
- action: create
  by: Kustomization/flux-system/apps
  cautions: []
  diff: []
  fields: []
  origin: estate/apps/service.yaml
  subject: Service/apps/web
charts: []
checks:
- id: access
  message: all required evidence was read
  status: pass
  subject: Namespace/flux-system
- id: change
  message: 'not checked: what the chart of HelmRelease/apps/shop renders'
  status: skipped
  subject: Change/clone
- id: change
  message: 'not checked: whether Flux works today'
  status: skipped
  subject: Change/clone
- cause: ApplyFailed
  id: change
  message: 'Deployment/apps/web: spec.selector: Invalid value: ***: field is immutable'
  status: fail
  subject: Deployment/apps/web
- id: change
  message: update by Kustomization/flux-system/apps
  status: pass
  subject: HelmRelease/apps/shop
- cause: DataPruned
  id: change
  message: PersistentVolumeClaim/apps/ledger would be deleted, and it is bound
  status: fail
  subject: PersistentVolumeClaim/apps/ledger
- cause: FieldIgnored
  id: change
  message: Service/apps/web sets spec.prots, which a Service does not have
  status: warn
  subject: Service/apps/web
cluster:
  context: lab
  kubernetesVersion: v1.34.3
comparison:
  base: fb34d73b16272747970c49fbdb19f82e0be8cf6b
  ignored: []
  kustomizations: 4
  notChecked:
  - what the chart of HelmRelease/apps/shop renders
  - whether Flux works today
  relabelled: []
controllers:
- image: ghcr.io/fluxcd/helm-controller:v1.5.5
  leader: helm-controller-678fc574b-tt5jd
  lease: helm-controller-leader-election
  name: helm-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/helm-controller
  version: v1.5.5
- image: ghcr.io/fluxcd/kustomize-controller:v1.8.5
  leader: kustomize-controller-54cd597856-2dg45
  lease: kustomize-controller-leader-election
  name: kustomize-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/kustomize-controller
  version: v1.8.5
- image: ghcr.io/fluxcd/notification-controller:v1.8.4
  leader: notification-controller-57f99647f5-764tl
  lease: notification-controller-leader-election
  name: notification-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/notification-controller
  version: v1.8.4
- image: ghcr.io/fluxcd/source-controller:v1.8.5
  leader: source-controller-5f9c5996b6-6xtc9
  lease: source-controller-leader-election
  name: source-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/source-controller
  version: v1.8.5
durationSeconds: 4.348
endedBy: deadline
expected:
  merge: true
flux:
  installedBy: bootstrap
  namespace: flux-system
  version: v2.8.8
images: []
kind: Report
omitted: []
startedAt: "2026-12-29T07:07:06Z"
sync:
  appliedRevision: main@sha1:fb34d73b16272747970c49fbdb19f82e0be8cf6b
  name: flux-system
  namespace: flux-system
  sourceRevision: main@sha1:fb34d73b16272747970c49fbdb19f82e0be8cf6b
verdict: fail
warnings:
- advice: Correct the field's name or its indentation. Look in estate/apps/service.yaml.
  code: FieldIgnored
  commands: []
  consequences: []
  evidence:
  - Service/apps/web sets spec.prots, which a Service does not have
  fix: Correct the field's name or its indentation. Look in estate/apps/service.yaml.
  origins:
  - estate/apps/service.yaml
  settled: false
  subjects:
  - Service/apps/web
  summary: 'Service/apps/web: Flux would drop a field without a word'
