# What upstream announced for each minor of Flux.
formatVersion: 1
minors:
  - {version: "2.0", kubernetesMin: "1.24", kubernetesTested: "1.27"}
  - {version: "2.1", kubernetesMin: "1.25", kubernetesTested: "1.28"}
  - {version: "2.2", kubernetesMin: "1.26", kubernetesTested: "1.29"}
  - {version: "2.3", kubernetesMin: "1.28", kubernetesTested: "1.30"}
  - {version: "2.4", kubernetesMin: "1.29", kubernetesTested: "1.31"}
  - {version: "2.5", kubernetesMin: "1.30", kubernetesTested: "1.32"}
  - {version: "2.6", kubernetesMin: "1.31", kubernetesTested: "1.33"}
  - {version: "2.7", kubernetesMin: "1.32", kubernetesTested: "1.34"}
  - {version: "2.8", kubernetesMin: "1.33", kubernetesTested: "1.35"}
  - {version: "2.9", kubernetesMin: "1.34", kubernetesTested: "1.36"}
  - version: "2.10"
    kubernetesMin: "1.35.2"
    kubernetesTested: "1.37"
    retiredGates:
      - name: ObjectLevelWorkloadIdentity
        controllers: [helm-controller, image-automation-controller, image-reflector-controller, kustomize-controller, notification-controller, source-controller]
