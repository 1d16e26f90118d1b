formatVersion: 1
profiles:
  - name: metrics-server
    role: addon
    actsInParallel: true
    versions:
      - {since: v0.3.0, electionFlag: "", lockNameFlag: "", lockNamespaceFlag: ""}
      - {since: v0.6.0, kubernetesMin: "1.25"}
      - {since: v0.7.0, kubernetesMin: "1.27"}
      - {since: v0.8.0, kubernetesMin: "1.31"}
      - {since: v0.9.0, kubernetesMin: "1.34"}
