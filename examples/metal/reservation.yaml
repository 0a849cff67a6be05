# A Service in the namespace "shop" of the cluster "prod" may set spec.loadBalancerIP to this address.
apiVersion: fairlead.dev/v1alpha1
kind: PublicAddress
metadata:
  name: 203.0.113.40
spec:
  reservation:
    cluster: prod
    namespace: shop
