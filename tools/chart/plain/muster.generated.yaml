# Written by `npm run generate -w tools/chart`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster-training-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: training-operator
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-training-operator
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster-rss-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: rss-operator
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-rss-operator
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster-webhook-server
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook-server
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-webhook-server
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-training-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-rss-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-webhook-server
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator.muster-system
rules:
  - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","patch"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","create","patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["tfjobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["tfjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["tfjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/finalizers"],"verbs":["update"]}
  - {"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["get","list","watch","create","patch"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch","create","patch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["get","list","watch","create","patch"]}
  - {"apiGroups":[""],"resources":["pods/exec"],"verbs":["create"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["get","list","watch","create","patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mxjobs"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mxjobs/status"],"verbs":["patch"]}
  - {"apiGroups":["kubeflow.org"],"resources":["mxjobs/finalizers"],"verbs":["update"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator-cluster.muster-system
rules:
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["tfjobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["pytorchjobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["xgboostjobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["paddlejobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["jaxjobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["mpijobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["mxjobs.kubeflow.org"],"resources":["customresourcedefinitions"],"verbs":["watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-rss-operator.muster-system
rules:
  - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices/status"],"verbs":["patch"]}
  - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices/finalizers"],"verbs":["update"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch","patch","delete"]}
  - {"apiGroups":[""],"resources":["configmaps","serviceaccounts","services"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","create","patch"]}
  - {"apiGroups":["apps"],"resources":["deployments","statefulsets"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["get","list","watch","create","patch","delete"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server.muster-system
rules:
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","patch"]}
  - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server-kubeflow.muster-system
rules:
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["create"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["validator.training-operator.kubeflow.org"],"resources":["validatingwebhookconfigurations"],"verbs":["get","update","delete"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["muster-webhook-server-kubeflow.muster-system"],"resources":["clusterroles"],"verbs":["get"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server-uniffle.muster-system
rules:
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["create"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["rss-webhook"],"resources":["validatingwebhookconfigurations"],"verbs":["get","update","delete"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["create"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["rss-webhook"],"resources":["mutatingwebhookconfigurations"],"verbs":["get","update","delete"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["muster-webhook-server-uniffle.muster-system"],"resources":["clusterroles"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}
  - {"apiGroups":["node.k8s.io"],"resources":["runtimeclasses"],"verbs":["get"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-view.muster-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-view: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs]
    verbs: ["get","list","watch"]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs/status]
    verbs: [get]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices]
    verbs: ["get","list","watch"]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-edit.muster-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-edit: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs/status]
    verbs: [get]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs/status]
    verbs: [get]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-admin.muster-system
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-admin: "true"
rules:
  - apiGroups: [kubeflow.org]
    resources: [tfjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [tfjobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [xgboostjobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [paddlejobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [mpijobs/status]
    verbs: [get, update, patch]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [kubeflow.org]
    resources: [mxjobs/status]
    verbs: [get, update, patch]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices]
    verbs: ["get","list","watch","create","update","patch","delete","deletecollection"]
  - apiGroups: [uniffle.apache.org]
    resources: [remoteshuffleservices/status]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-training-operator.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-training-operator, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator-cluster.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-training-operator-cluster.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-training-operator, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-rss-operator.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-rss-operator.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-rss-operator, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-webhook-server.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-webhook-server, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server-kubeflow.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-webhook-server-kubeflow.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-webhook-server, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server-uniffle.muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-webhook-server-uniffle.muster-system }
subjects:
  - { kind: ServiceAccount, name: muster-webhook-server, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator
  namespace: muster-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch","create","update"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-rss-operator
  namespace: muster-system
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch","create","update"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server
  namespace: muster-system
rules:
  - {"apiGroups":[""],"resources":["secrets"],"verbs":["create"]}
  - {"apiGroups":[""],"resourceNames":["muster-webhook-certificate"],"resources":["secrets"],"verbs":["get","update"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-training-operator
  namespace: muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-training-operator }
subjects:
  - { kind: ServiceAccount, name: muster-training-operator, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-rss-operator
  namespace: muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-rss-operator }
subjects:
  - { kind: ServiceAccount, name: muster-rss-operator, namespace: "muster-system" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: muster-0.1.0
  name: muster-webhook-server
  namespace: muster-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: muster-webhook-server }
subjects:
  - { kind: ServiceAccount, name: muster-webhook-server, namespace: "muster-system" }
---
apiVersion: v1
kind: Service
metadata:
  name: muster-webhook-server
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    app.kubernetes.io/component: webhook-server
spec:
  # Callers are not authenticated, so no chart value exposes this Service outside the cluster.
  type: ClusterIP
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/component: webhook-server
  ports:
    - { name: https, port: 443, targetPort: https }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-training-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    app.kubernetes.io/component: training-operator
  annotations:
    muster/replicas: "2"
    muster/crds: ""
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/component: training-operator
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-training-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: training-operator
        app.kubernetes.io/instance: muster
        app.kubernetes.io/name: muster
        muster/deployment: muster-training-operator
    spec:
      serviceAccountName: muster-training-operator
      enableServiceLinks: false
      # The image names its user by number, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: training-operator
              app.kubernetes.io/instance: muster
              app.kubernetes.io/name: muster
              muster/deployment: muster-training-operator
      containers:
        - name: training-operator
          image: "localhost/muster/training-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --zap-log-level=info
            - --leader-elect=true
            - --leader-election-id=muster-training-operator
            - --mpi-job-version=v1
            - --restart-wrapper-image=localhost/muster/restart-wrapper:0.1.0
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 192Mi
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: probes, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # Generous, because listing a large cluster at startup blocks the event loop, and a restart would only list it again.
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 3
            timeoutSeconds: 5
            failureThreshold: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-rss-operator
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    app.kubernetes.io/component: rss-operator
  annotations:
    muster/replicas: "2"
    muster/crds: ""
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/component: rss-operator
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-rss-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: rss-operator
        app.kubernetes.io/instance: muster
        app.kubernetes.io/name: muster
        muster/deployment: muster-rss-operator
    spec:
      serviceAccountName: muster-rss-operator
      enableServiceLinks: false
      # The image names its user by number, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: rss-operator
              app.kubernetes.io/instance: muster
              app.kubernetes.io/name: muster
              muster/deployment: muster-rss-operator
      containers:
        - name: rss-operator
          image: "localhost/muster/rss-operator:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --zap-log-level=info
            - --leader-election=true
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: probes, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # Generous, because listing a large cluster at startup blocks the event loop, and a restart would only list it again.
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 3
            timeoutSeconds: 5
            failureThreshold: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-webhook-server
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: muster-0.1.0
    app.kubernetes.io/component: webhook-server
  annotations:
    muster/replicas: "2"
    muster/crds: ""
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook-server
      app.kubernetes.io/instance: muster
      app.kubernetes.io/name: muster
      muster/deployment: muster-webhook-server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook-server
        app.kubernetes.io/instance: muster
        app.kubernetes.io/name: muster
        muster/deployment: muster-webhook-server
    spec:
      serviceAccountName: muster-webhook-server
      enableServiceLinks: false
      # The image names its user by number, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: webhook-server
              app.kubernetes.io/instance: muster
              app.kubernetes.io/name: muster
              muster/deployment: muster-webhook-server
      containers:
        - name: webhook-server
          image: "localhost/muster/webhook-server:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --zap-log-level=info
            - --port=9443
            - --external-service=muster-webhook-server
            - --webhook-secret-name=muster-webhook-certificate
            - --api-group=kubeflow.org
            - --owner=kubeflow.org=muster-webhook-server-kubeflow.muster-system
            - --api-group=uniffle.apache.org
            - --owner=uniffle.apache.org=muster-webhook-server-uniffle.muster-system
            - --enable-scheme=TFJob
            - --enable-scheme=PyTorchJob
            - --enable-scheme=XGBoostJob
            - --enable-scheme=PaddleJob
            - --enable-scheme=JAXJob
            - --enable-scheme=MPIJob
            - --enable-scheme=MXJob
            - --mpi-job-version=v1
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          ports:
            - { name: metrics, containerPort: 8080 }
            - { name: probes, containerPort: 8081 }
            - { name: https, containerPort: 9443 }
          startupProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          # Generous, because listing a large cluster at startup blocks the event loop, and a restart would only list it again.
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 3
            timeoutSeconds: 5
            failureThreshold: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
