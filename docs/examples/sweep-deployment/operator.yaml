# Runs the operator of ../sweep in the namespace `default`. Change the image to the one that you built.
apiVersion: v1
kind: ServiceAccount
metadata: { name: sweep-operator, namespace: default }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: sweep-operator }
rules:
  - { apiGroups: [example.com], resources: [sweeps], verbs: [get, list, watch] }
  - { apiGroups: [example.com], resources: [sweeps/status], verbs: [patch] }
  - { apiGroups: [example.com], resources: [sweeps/finalizers], verbs: [update] }
  - { apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [''], resources: [events], verbs: [create, patch, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: sweep-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sweep-operator }
subjects: [{ kind: ServiceAccount, name: sweep-operator, namespace: default }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: sweep-operator, namespace: default }
spec:
  replicas: 1
  # There is no leader election, so the old pod has to stop before the new one starts.
  strategy: { type: Recreate }
  selector: { matchLabels: { app: sweep-operator } }
  template:
    metadata: { labels: { app: sweep-operator } }
    spec:
      serviceAccountName: sweep-operator
      containers:
        - name: operator
          image: registry.example.com/sweep-operator:1.0.0
          readinessProbe: { httpGet: { path: /readyz, port: 8081 } }
          livenessProbe: { httpGet: { path: /healthz, port: 8081 } }
