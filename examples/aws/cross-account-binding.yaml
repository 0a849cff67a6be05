# A group in another account. Give the role docs/iam/target-group-owner.json.
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: web-central
spec:
  targetGroupName: web-central
  serviceRef:
    name: web
    port: 80
  iamRoleArnToAssume: arn:aws:iam::444455556666:role/target-groups
  assumeRoleExternalId: change-me
  registerTargetsWithPodAvailabilityZone: true
