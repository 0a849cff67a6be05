# Pods as targets. The type, VPC, address family and protocol are read from the group.
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web
spec:
  targetGroupName: web
  serviceRef:
    name: web
    port: 80
  networking:
    ingress:
      - from:
          - ipBlock:
              cidr: 10.0.0.0/16
        ports:
          - port: 8080
