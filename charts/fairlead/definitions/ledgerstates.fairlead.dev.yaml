# Made by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ledgerstates.fairlead.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: fairlead.dev
  scope: Cluster
  names:
    kind: LedgerState
    plural: ledgerstates
    singular: ledgerstate
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                epoch:
                  type: string
                  description: A new value makes every member report what it holds.
                members:
                  description: The members to wait for.
                  type: array
                  items:
                    type: string
                open:
                  description: Give out addresses without waiting for them.
                  type: boolean
              required:
                - epoch
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name == 'fairlead'
              message: name it fairlead
