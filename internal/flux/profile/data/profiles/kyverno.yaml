formatVersion: 1
profiles:
  - name: kyverno
    role: addon
    images: [kyverno/background-controller, kyverno/cleanup-controller, kyverno/reports-controller]
    labels: [kyverno-admission-controller, kyverno-background-controller, kyverno-cleanup-controller, kyverno-reports-controller]
    versions:
      # Each of its Deployments has a Lease of its own, so none is named.
      - {since: v1.6.0, electsByDefault: true, electionFlag: "", lockNameFlag: "", lockNamespaceFlag: ""}
    apis:
      - {crd: clusterpolicies.kyverno.io, kind: ClusterPolicy}
