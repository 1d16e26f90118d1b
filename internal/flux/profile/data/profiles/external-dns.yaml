formatVersion: 1
profiles:
  - name: external-dns
    role: addon
    versions:
      # It has no election, and a second replica would fight the first over the records.
      - {since: v0.0.0, electionFlag: "", lockNameFlag: "", lockNamespaceFlag: ""}
