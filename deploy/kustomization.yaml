# What a cluster needs to verify itself: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - serviceaccount.yaml
  - rbac.yaml
  - job.yaml
