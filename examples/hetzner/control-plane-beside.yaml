# CAPH runs the machines, with its own load balancer turned off. Fairlead supplies one.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: staging
  annotations:
    fairlead.dev/control-plane-load-balancer: beside
    # Lets CAPH accept the cluster before Fairlead has filled in its endpoint.
    capi.syself.com/allow-empty-control-plane-address: 'true'
spec:
  controlPlaneRegions: [nbg1]
  sshKeys: {}
  hetznerSecretRef:
    name: hetzner
    key: { hcloudToken: hcloud }
  controlPlaneLoadBalancer:
    enabled: false
    region: nbg1
