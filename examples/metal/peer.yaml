apiVersion: fairlead.dev/v1alpha1
kind: BGPPeer
metadata:
  name: router
spec:
  myASN: 65001
  peerASN: 65000
  peerAddress: 10.0.0.1
  enableGracefulRestart: true
