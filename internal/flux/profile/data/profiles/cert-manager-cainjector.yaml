formatVersion: 1
profiles:
  - name: cert-manager-cainjector
    role: addon
    labels: [cainjector]
    versions:
      # The locks of these versions are not judged.
      - {since: v1.0.0, electionFlag: "", lockNameFlag: ""}
      # It elects though no argument says so, and is Ready whether it leads or not.
      - since: v1.8.0
        electsByDefault: true
        electionFlag: leader-elect
        lockName: cert-manager-cainjector-leader-election
        lockNamespace: kube-system
        retryPeriod: 15s
