formatVersion: 1
profiles:
  - name: karpenter
    role: addon
    images: [karpenter/controller]
    versions:
      - since: v0.16.0
        electsByDefault: true
        electionFlag: ""
        lockName: karpenter-leader-election
        lockNameFlag: ""
        lockNamespaceFlag: ""
      - {since: v0.16.1, electionFlag: leader-elect}
      - {since: v1.0.0, electionFlag: "", noElectionFlag: disable-leader-election}
      - {since: v1.1.0, lockNameFlag: leader-election-name, lockNamespaceFlag: leader-election-namespace}
