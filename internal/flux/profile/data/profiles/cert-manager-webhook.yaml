formatVersion: 1
profiles:
  - name: cert-manager-webhook
    role: addon
    labels: [webhook]
    actsInParallel: true
    versions:
      - {since: v1.0.0, electionFlag: "", lockNameFlag: ""}
