apiVersion: fairlead.dev/v1alpha1
kind: AddressPool
metadata:
  name: public
spec:
  addresses:
    - 203.0.113.0/26
    - 203.0.113.100-203.0.113.120
  avoidBuggyIPs: true
