apiVersion: fluxverify/v1
causes:
- advice: Remove or correct the argument in the patch that adds it.
  code: BadArgument
  commands:
  - kubectl --context lab -n flux-system edit deployment/kustomize-controller
  consequences:
  - code: LeaseHolderOutdated
    message: kustomize-controller-54cd597856-6t48n, of an earlier template, still
      holds kustomize-controller-leader-election
    subject: Deployment/flux-system/kustomize-controller
  - code: ProbeFailing
    message: kustomize-controller-f4b7dff6b-d79gs is not running, so its probes cannot
      answer
    subject: Deployment/flux-system/kustomize-controller
  - code: SyncPending
    message: Kustomization/flux-system/flux-system waits for a new pod of kustomize-controller
      to lead
    subject: Kustomization/flux-system/flux-system
  evidence:
  - 'kustomize-controller-f4b7dff6b-d79gs: unknown flag: --no-such-flag'
  fix: 'Remove or correct the argument in the patch that adds it. Run: kubectl --context
    lab -n flux-system edit deployment/kustomize-controller'
  settled: true
  subjects:
  - Deployment/flux-system/kustomize-controller
  summary: 'kustomize-controller: the process exits on one of its arguments'
checks:
- id: access
  message: all required evidence was read
  status: pass
  subject: Namespace/flux-system
- controller: helm-controller
  id: components
  message: exists, and is meant to run
  status: pass
  subject: Deployment/flux-system/helm-controller
- controller: kustomize-controller
  id: components
  message: exists, and is meant to run
  status: pass
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: components
  message: exists, and is meant to run
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: components
  message: exists, and is meant to run
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: helm-controller
  id: readiness
  message: 1 of 1 pods are up to date and running
  status: pass
  subject: Deployment/flux-system/helm-controller
- cause: BadArgument
  controller: kustomize-controller
  id: readiness
  message: 'kustomize-controller-f4b7dff6b-d79gs: unknown flag: --no-such-flag'
  status: fail
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: readiness
  message: 1 of 1 pods are up to date and running
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: readiness
  message: 1 of 1 pods are up to date and running
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: helm-controller
  id: lease
  message: helm-controller-678fc574b-fqcrf leads, and renews helm-controller-leader-election
  status: pass
  subject: Deployment/flux-system/helm-controller
- cause: LeaseHolderOutdated
  controller: kustomize-controller
  id: lease
  message: kustomize-controller-54cd597856-6t48n, of an earlier template, still holds
    kustomize-controller-leader-election
  status: fail
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: lease
  message: notification-controller-57f99647f5-srmxv leads, and renews notification-controller-leader-election
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: lease
  message: source-controller-5f9c5996b6-xvffv leads, and renews source-controller-leader-election
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: helm-controller
  id: probes
  message: the probes answer through pods/proxy
  status: pass
  subject: Deployment/flux-system/helm-controller
- cause: ProbeFailing
  controller: kustomize-controller
  id: probes
  message: kustomize-controller-f4b7dff6b-d79gs is not running, so its probes cannot
    answer
  status: fail
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: probes
  message: the probes answer through pods/proxy
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: probes
  message: the probes answer through pods/proxy
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: helm-controller
  id: version
  message: runs v1.5.5
  status: pass
  subject: Deployment/flux-system/helm-controller
- controller: kustomize-controller
  id: version
  message: runs v1.8.5
  status: pass
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: version
  message: runs v1.8.4
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: version
  message: runs v1.8.5
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: helm-controller
  id: crds
  message: its APIs are served
  status: pass
  subject: Deployment/flux-system/helm-controller
- controller: kustomize-controller
  id: crds
  message: its APIs are served
  status: pass
  subject: Deployment/flux-system/kustomize-controller
- controller: notification-controller
  id: crds
  message: its APIs are served
  status: pass
  subject: Deployment/flux-system/notification-controller
- controller: source-controller
  id: crds
  message: its APIs are served
  status: pass
  subject: Deployment/flux-system/source-controller
- controller: notification-controller
  id: services
  message: leads to notification-controller
  status: pass
  subject: Service/flux-system/notification-controller
- controller: source-controller
  id: services
  message: leads to source-controller
  status: pass
  subject: Service/flux-system/source-controller
- controller: notification-controller
  id: services
  message: leads to notification-controller
  status: pass
  subject: Service/flux-system/webhook-receiver
- id: sync
  message: is Ready at main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd
  status: pass
  subject: GitRepository/flux-system/flux-system
- cause: SyncPending
  id: sync
  message: Kustomization/flux-system/flux-system waits for a new pod of kustomize-controller
    to lead
  status: unknown
  subject: Kustomization/flux-system/flux-system
cluster:
  context: lab
  kubernetesVersion: v1.34.3
controllers:
- image: ghcr.io/fluxcd/helm-controller:v1.5.5
  leader: helm-controller-678fc574b-fqcrf
  lease: helm-controller-leader-election
  name: helm-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/helm-controller
  version: v1.5.5
- image: ghcr.io/fluxcd/kustomize-controller:v1.8.5
  leader: kustomize-controller-54cd597856-6t48n
  lease: kustomize-controller-leader-election
  name: kustomize-controller
  ready: 0
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/kustomize-controller
  version: v1.8.5
- image: ghcr.io/fluxcd/notification-controller:v1.8.4
  leader: notification-controller-57f99647f5-srmxv
  lease: notification-controller-leader-election
  name: notification-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/notification-controller
  version: v1.8.4
- image: ghcr.io/fluxcd/source-controller:v1.8.5
  leader: source-controller-5f9c5996b6-xvffv
  lease: source-controller-leader-election
  name: source-controller
  ready: 1
  replicas: 1
  standbys: 0
  subject: Deployment/flux-system/source-controller
  version: v1.8.5
durationSeconds: 2.281
endedBy: settled
expected: {}
flux:
  installedBy: bootstrap
  namespace: flux-system
  version: v2.8.8
kind: Report
omitted: []
startedAt: "2026-12-25T12:12:43Z"
sync:
  appliedRevision: main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd
  name: flux-system
  namespace: flux-system
  sourceRevision: main@sha1:bc5d9f9e627ce2195f2fa32b2eea2237d1fa4cfd
verdict: fail
warnings: []
