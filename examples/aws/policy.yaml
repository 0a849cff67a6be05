# Once a policy exists, a binding may do only what some policy allows its namespace.
apiVersion: fairlead.dev/v1alpha1
kind: TargetGroupPolicy
metadata:
  name: teams
spec:
  namespaces: ['team-*']
  targetGroups:
    - tags:
        team: ${namespace}
    - arn: arn:aws:elasticloadbalancing:*:444455556666:targetgroup/web-central/*
  roles:
    - arn:aws:iam::444455556666:role/target-groups
  sources:
    cidrs: [10.0.0.0/16]
