# All that kube-logbook needs to archive one namespace's Events. It only reads. Apply it with kubectl's -n.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-logbook
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # In a Role, this is the namespace itself. Its UID tells a rebuilt cluster from the old one.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-logbook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-logbook
subjects:
  # On EKS, the stack's access entry puts the function's role in this group.
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: kube-logbook
  # For a cluster outside EKS. It grants nothing until you create this service account in the namespace.
  - kind: ServiceAccount
    name: kube-logbook
