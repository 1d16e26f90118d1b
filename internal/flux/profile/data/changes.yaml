# Breaking changes and changed defaults that can touch existing objects, oldest first.
- since: "2.3"
  kind: HelmRelease
  fields: [spec.chart.spec.valuesFile]
  summary: Flux 2.3 has no valuesFile in HelmRelease v2
  advice: List the file in spec.chart.spec.valuesFiles before the upgrade.
  source: https://github.com/fluxcd/helm-controller/blob/v1.0.0/CHANGELOG.md
- since: "2.3"
  kind: HelmRelease
  fields: [spec.postRenderers.kustomize.patchesJson6902, spec.postRenderers.kustomize.patchesStrategicMerge]
  summary: Flux 2.3 has no patchesJson6902 or patchesStrategicMerge in HelmRelease v2
  advice: Move them to the post-renderer's patches before the upgrade.
  source: https://github.com/fluxcd/helm-controller/blob/v1.0.0/CHANGELOG.md
- since: "2.3"
  kind: HelmChart
  fields: [spec.valuesFile]
  summary: Flux 2.3 has no valuesFile in HelmChart v1
  advice: List the file in spec.valuesFiles before the upgrade.
  source: https://github.com/fluxcd/source-controller/blob/v1.3.0/CHANGELOG.md

- since: "2.6"
  kind: OCIRepository
  fields: [spec.provider=aws, spec.provider=azure, spec.provider=gcp]
  summary: Flux 2.6 refuses a provider that does not fit the registry, which 2.5 ignored
  advice: Set spec.provider to generic where the registry is public or a pull secret opens it.
  source: https://fluxcd.io/blog/2025/05/flux-v2.6.0/
- since: "2.6"
  kind: ImageRepository
  fields: [spec.provider=aws, spec.provider=azure, spec.provider=gcp]
  summary: Flux 2.6 refuses a provider that does not fit the registry, which 2.5 ignored
  advice: Set spec.provider to generic where the registry is public or a pull secret opens it.
  source: https://fluxcd.io/blog/2025/05/flux-v2.6.0/
- since: "2.6"
  kind: OCIRepository
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  unlessGate: ObjectLevelWorkloadIdentity
  summary: Flux 2.6 takes a service account beside a cloud provider as the identity to log in with
  advice: Drop spec.serviceAccountName, or give it cloud rights and turn on the feature gate ObjectLevelWorkloadIdentity.
  source: https://github.com/fluxcd/source-controller/blob/v1.6.0/CHANGELOG.md
- since: "2.6"
  kind: ImageRepository
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  unlessGate: ObjectLevelWorkloadIdentity
  summary: Flux 2.6 takes a service account beside a cloud provider as the identity to log in with
  advice: Drop spec.serviceAccountName, or give it cloud rights and turn on the feature gate ObjectLevelWorkloadIdentity.
  source: https://github.com/fluxcd/image-reflector-controller/blob/v0.35.0/CHANGELOG.md

- since: "2.7"
  kind: ImageUpdateAutomation
  fields: [spec.git.commit.messageTemplate]
  summary: Flux 2.7 refuses a commit template that uses .Updated or .Changed.ImageResult
  advice: Write the template with .Changed.FileChanges or .Changed.Objects.
  source: https://fluxcd.io/blog/2025/09/flux-v2.7.0/

- since: "2.8"
  kind: HelmRelease
  unless: [spec.waitStrategy.name, spec.upgrade.disableWait=true]
  unlessGate: UseHelm3Defaults
  summary: Flux 2.8 waits for a release with kstatus, where 2.7 used Helm 3's checks
  advice: To keep the old checks, set spec.waitStrategy.name to legacy or turn on the feature gate UseHelm3Defaults with the upgrade.
  source: https://github.com/fluxcd/helm-controller/blob/v1.5.0/CHANGELOG.md
- since: "2.8"
  kind: HelmRelease
  unless: [spec.install.serverSideApply]
  unlessGate: UseHelm3Defaults
  summary: Flux 2.8 installs with server-side apply, which an existing release meets only if it is installed again
  advice: To keep client-side apply, set spec.install.serverSideApply to false or turn on the feature gate UseHelm3Defaults with the upgrade.
  source: https://github.com/fluxcd/helm-controller/blob/v1.5.0/CHANGELOG.md
- since: "2.8"
  kind: HelmRelease
  fields: [spec.rollback.recreate=true]
  summary: Flux 2.8 ignores spec.rollback.recreate, so a rollback no longer restarts pods
  advice: Drop the field. If pods must restart, have the chart put a checksum of their configuration in the pod template.
  source: https://github.com/fluxcd/helm-controller/blob/v1.5.0/api/v2/helmrelease_types.go
- since: "2.8"
  kind: HelmChart
  fields: [spec.verify]
  unless: [spec.sourceRef.kind=HelmRepository]
  summary: Flux 2.8 admits spec.verify only on a chart from a HelmRepository
  advice: Drop spec.verify from the chart.
  source: https://github.com/fluxcd/source-controller/blob/v1.8.0/CHANGELOG.md

- since: "2.9"
  kind: Kustomization
  # Nothing is substituted without variables, so an empty postBuild is safe.
  fields: [spec.postBuild.substitute, spec.postBuild.substituteFrom]
  unlessGate: StrictPostBuildSubstitutions
  summary: Flux 2.9 refuses unset variables, which 2.8 left empty
  advice: Give each variable a value or a default, or set the feature gate StrictPostBuildSubstitutions to false.
  source: https://github.com/fluxcd/kustomize-controller/blob/v1.9.0/CHANGELOG.md
- since: "2.9"
  kind: HelmRelease
  fields: [spec.postRenderers]
  unless: [spec.postRenderStrategy]
  unlessGate: UseHelm3Defaults
  summary: Flux 2.9 passes hooks through post-renderers, which 2.8 did not
  advice: If the patches must not reach hooks, set spec.postRenderStrategy to nohooks with the upgrade.
  source: https://github.com/fluxcd/helm-controller/blob/v1.6.0/CHANGELOG.md
- since: "2.9"
  kind: Receiver
  fields: [spec.type=gcr]
  summary: Flux 2.9 requires email and audience in the Secret of a GCR Receiver
  advice: Add both keys, with the values of the Pub/Sub push subscription, before the upgrade.
  source: https://github.com/fluxcd/notification-controller/blob/v1.9.0/CHANGELOG.md

- since: "2.9.4"
  kind: Bucket
  fields: [spec.provider=gcp]
  summary: Flux 2.9.4 takes only a service account's key from the Secret of a GCS Bucket
  advice: If spec.secretRef holds another type of credential, replace it with such a key or use workload identity.
  source: https://github.com/fluxcd/source-controller/pull/2130
- since: "2.9.4"
  kind: ImageUpdateAutomation
  fields: [spec.git.push.refspec]
  summary: Flux 2.9.4 refuses a refspec that forces an update or deletes a ref
  advice: Make sure that spec.git.push.refspec starts with neither a plus nor a colon.
  source: https://github.com/fluxcd/image-automation-controller/pull/1082

- since: "2.9.5"
  kind: Kustomization
  fields: [spec.kubeConfig.secretRef]
  summary: Flux 2.9.5 refuses a kubeconfig that refers to files
  advice: Put the token and the certificates in the kubeconfig itself, as token and the fields that end in -data.
  source: https://github.com/fluxcd/pkg/pull/1281
- since: "2.9.5"
  kind: HelmRelease
  fields: [spec.kubeConfig.secretRef]
  summary: Flux 2.9.5 refuses a kubeconfig that refers to files
  advice: Put the token and the certificates in the kubeconfig itself, as token and the fields that end in -data.
  source: https://github.com/fluxcd/helm-controller/pull/1571

- since: "2.10"
  kind: GitRepository
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  summary: Flux 2.10's roles no longer let this controller ask for a service account's token
  advice: Grant the controller create on serviceaccounts/token before the upgrade.
  source: https://fluxcd.io/blog/2026/10/flux-v2.10.0/
- since: "2.10"
  kind: OCIRepository
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  summary: Flux 2.10's roles no longer let this controller ask for a service account's token
  advice: Grant the controller create on serviceaccounts/token before the upgrade.
  source: https://fluxcd.io/blog/2026/10/flux-v2.10.0/
- since: "2.10"
  kind: Bucket
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  summary: Flux 2.10's roles no longer let this controller ask for a service account's token
  advice: Grant the controller create on serviceaccounts/token before the upgrade.
  source: https://fluxcd.io/blog/2026/10/flux-v2.10.0/
- since: "2.10"
  kind: ImageRepository
  fields: [spec.serviceAccountName]
  unless: [spec.provider=generic]
  summary: Flux 2.10's roles no longer let this controller ask for a service account's token
  advice: Grant the controller create on serviceaccounts/token before the upgrade.
  source: https://fluxcd.io/blog/2026/10/flux-v2.10.0/
- since: "2.10"
  kind: ImageRepository
  unlessGate: FluxStorage
  summary: Flux 2.10 starts with an empty tag database, and scans every registry once more
  advice: If a registry's rate limit cannot take that, set the feature gate FluxStorage to false.
  source: https://fluxcd.io/blog/2026/10/flux-v2.10.0/
