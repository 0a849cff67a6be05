# An internet-facing NLB that sends TCP port 80 straight to the pods, for two client ranges.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  loadBalancerSourceRanges: [198.51.100.0/24, 203.0.113.0/24]
  selector: { app: web }
  ports:
    - { port: 80, targetPort: 8080 }
