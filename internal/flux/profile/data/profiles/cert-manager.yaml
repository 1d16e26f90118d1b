formatVersion: 1
profiles:
  - name: cert-manager
    role: addon
    # The webhook and the CA injector are other programs, with images of their own.
    images: [cert-manager-controller]
    parts: [cert-manager-webhook]
    versions:
      - since: v1.0.0
        electsByDefault: true
        electionFlag: leader-elect
        lockName: cert-manager-controller
        lockNameFlag: ""
        lockNamespace: kube-system
        lockIsConfigMap: true
        retryPeriod: 15s
        # It watches Ingress at v1beta1.
        kubernetesBelow: "1.22"
      - {since: v1.4.0, lockIsConfigMap: false}
      - {since: v1.5.0, kubernetesBelow: ""}
    apis:
      - {crd: certificaterequests.cert-manager.io, kind: CertificateRequest}
      - {crd: certificates.cert-manager.io, kind: Certificate}
      - {crd: issuers.cert-manager.io, kind: Issuer}
