# Fairlead manages this cluster's control plane load balancer in place of CAPH.
# The token is in the Secret "hetzner", under the key "hcloud".
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: HetznerCluster
metadata:
  name: prod
  annotations:
    fairlead.dev/control-plane-load-balancer: replace
spec:
  controlPlaneRegions: [fsn1]
  sshKeys: {}
  hetznerSecretRef:
    name: hetzner
    key: { hcloudToken: hcloud }
  controlPlaneLoadBalancer:
    region: fsn1
    targetAddressFamily: ipv4
