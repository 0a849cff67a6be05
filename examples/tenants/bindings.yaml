# The project "shop" has one namespace. Repeat the first two bindings for each further one.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    fundament.io/project-id: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: fairlead-project-admin, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead-project-admin }
subjects:
  - { kind: Group, name: shop-admins }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: fairlead-project-viewer, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead-project-viewer }
subjects:
  - { kind: Group, name: shop-viewers }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: fairlead-organization-admin }
roleRef:
  { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead-organization-admin }
subjects:
  - { kind: Group, name: organization-admins }
---
# These two let `fairlead explain` show the firewall and the BGP sessions to project members.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: fairlead-explain }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead-explain }
subjects:
  - { kind: Group, name: shop-admins }
  - { kind: Group, name: shop-viewers }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: fairlead-explain, namespace: fairlead-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead-explain }
subjects:
  - { kind: Group, name: shop-admins }
  - { kind: Group, name: shop-viewers }
