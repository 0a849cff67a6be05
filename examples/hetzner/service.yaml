# A load balancer of its own, which sends traffic only to nodes that run one of the pods.
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    load-balancer.hetzner.cloud/location: hel1
    load-balancer.hetzner.cloud/name: shop
spec:
  type: LoadBalancer
  loadBalancerClass: fairlead.dev/hetzner
  externalTrafficPolicy: Local
  selector: { app: shop }
  ports:
    - { name: https, port: 443, targetPort: 8443 }
