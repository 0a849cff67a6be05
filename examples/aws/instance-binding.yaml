# The nodes of one pool as targets, on the node port of a NodePort or LoadBalancer Service.
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web-nodes
spec:
  targetGroupName: web-nodes
  targetType: instance
  serviceRef:
    name: web
    port: http
  nodeSelector:
    matchLabels:
      pool: edge
