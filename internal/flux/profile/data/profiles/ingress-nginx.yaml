formatVersion: 1
profiles:
  - name: ingress-nginx
    role: addon
    images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
    # Every replica serves. The leader also writes the status of Ingresses.
    actsInParallel: true
    versions:
      # These versions elect too, but their lock's name is made of two flags, so it is not judged.
      - since: v0.34.0
        electionFlag: ""
        lockNameFlag: ""
        lockNamespaceFlag: ""
        retryPeriod: 7.5s
        # It watches Ingress at v1beta1.
        kubernetesBelow: "1.22"
      - since: v1.0.0
        electsByDefault: true
        lockName: ingress-controller-leader
        lockNameFlag: election-id
        lockIsConfigMap: true
        kubernetesBelow: ""
      - {since: v1.3.0, lockIsConfigMap: false}
      - {since: v1.10.1, noElectionFlag: disable-leader-election}
