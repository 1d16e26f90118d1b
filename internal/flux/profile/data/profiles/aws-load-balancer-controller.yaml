formatVersion: 1
profiles:
  - name: aws-load-balancer-controller
    role: addon
    images: [aws-alb-ingress-controller]
    versions:
      - since: v2.0.0
        lockName: aws-load-balancer-controller-leader
        lockIsConfigMap: true
        electsByDefault: true
        retryPeriod: 2s
        kubernetesMin: "1.15"
        # It watches Ingress at networking.k8s.io/v1beta1.
        kubernetesBelow: "1.22"
      - {since: v2.2.0, kubernetesMin: "1.16"}
      - {since: v2.4.0, kubernetesMin: "1.19", kubernetesBelow: ""}
      - {since: v2.5.0, kubernetesMin: "1.22", lockIsConfigMap: false}
    probePaths:
      - {path: /readyz, since: v2.7.0, chartSince: 1.7.0}
    apis:
      - crd: targetgroupbindings.elbv2.k8s.aws
        kind: TargetGroupBinding
