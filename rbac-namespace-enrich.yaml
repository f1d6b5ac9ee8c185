# What enrichment may do in one namespace, beside rbac-namespace.yaml. It only gets single objects, and no Secret or
# ConfigMap. This also shows the literal environment values of Pods and their templates. Apply it with kubectl's -n.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-logbook-enrich
rules:
  - apiGroups: [""]
    resources: [pods, services, endpoints, persistentvolumeclaims, replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-logbook-enrich
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-logbook-enrich
subjects:
  # On EKS, the stack's access entry puts the function's role in this group.
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: kube-logbook
  # For a cluster outside EKS. It grants nothing until you create this service account in the namespace.
  - kind: ServiceAccount
    name: kube-logbook
