# What enrichment may do in a cluster, beside rbac.yaml. It only gets single objects, and no Secret or ConfigMap.
# RBAC cannot limit a read to metadata, so this also shows the literal environment values of Pods and their templates,
# and the user data of Karpenter's EC2NodeClasses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-logbook-enrich
rules:
  - apiGroups: [""]
    resources:
      [pods, namespaces, nodes, services, endpoints, persistentvolumes, persistentvolumeclaims, replicationcontrollers]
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
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [get]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-logbook-enrich
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-logbook-enrich
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: kube-logbook
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-logbook
