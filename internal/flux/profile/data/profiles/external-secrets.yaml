formatVersion: 1
profiles:
  - name: external-secrets
    role: addon
    ignoredContainers: [cert-controller, webhook]
    versions:
      - {since: v0.1.0, lockName: external-secrets-controller, lockNamespaceFlag: ""}
    apis:
      - {crd: externalsecrets.external-secrets.io, kind: ExternalSecret}
