# The watcher, with its state on a volume of the default storage class: kubectl apply -k deploy/watch-persistent
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - ../watch
  - claim.yaml
patches:
  - target: {kind: Deployment, name: fluxverify-watch}
    patch: |
      - op: replace
        path: /spec/template/spec/volumes/0
        value: {name: state, persistentVolumeClaim: {claimName: fluxverify-watch}}
