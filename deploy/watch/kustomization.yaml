# The watcher, which judges every change: kubectl apply -k deploy/watch
# notifications.yaml is an example to copy, as it needs your repository and a token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - serviceaccount.yaml
  - rbac.yaml
  - claim.yaml
  - deployment.yaml
