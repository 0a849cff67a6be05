# Apply this in every cluster that shares the group. Each removes only its own targets.
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web-shared
spec:
  targetGroupName: web-shared
  serviceRef:
    name: web
    port: 80
  multiClusterTargetGroup: true
