# All that kube-logbook needs in a cluster to archive its Events. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-logbook
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # The UID of this namespace tells a rebuilt cluster from the old one.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-logbook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-logbook
subjects:
  # On EKS, the stack's access entry puts the function's role in this group.
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: kube-logbook
  # For a cluster outside EKS. It grants nothing until you create this service account.
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-logbook
