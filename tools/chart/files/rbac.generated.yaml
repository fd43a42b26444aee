# Written by `npm run generate -w tools/chart`. Do not edit.

training:
  always:
    served:
      - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","list","watch","create","patch","delete"]}
      - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
      - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","patch"]}
      - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","create","patch"]}
    cluster:
      - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
    own:
      - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch","create","update"]}
  namespaceDefaults:
    cluster:
      - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
  gang:
    served:
      - {"apiGroups":["scheduling.volcano.sh","scheduling.x-k8s.io"],"resources":["podgroups"],"verbs":["get","list","watch","create","patch","delete"]}
    cluster:
      - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["podgroups.scheduling.volcano.sh","podgroups.scheduling.x-k8s.io"]}
      - {"apiGroups":["scheduling.k8s.io"],"resources":["priorityclasses"],"verbs":["get","list","watch"]}
  kinds:
    TFJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["tfjobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["tfjobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["tfjobs/finalizers"],"verbs":["update"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["tfjobs.kubeflow.org"]}
    PyTorchJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["pytorchjobs/finalizers"],"verbs":["update"]}
        - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["get","list","watch","create","patch","delete"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["pytorchjobs.kubeflow.org"]}
    XGBoostJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["xgboostjobs/finalizers"],"verbs":["update"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["xgboostjobs.kubeflow.org"]}
    PaddleJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["paddlejobs/finalizers"],"verbs":["update"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["paddlejobs.kubeflow.org"]}
    JAXJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["jaxjobs/finalizers"],"verbs":["update"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["jaxjobs.kubeflow.org"]}
    MPIJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["mpijobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/finalizers"],"verbs":["update"]}
        - {"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["get","list","watch","create","patch"]}
        - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch","create","patch"]}
        - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["get","list","watch","create","patch"]}
        - {"apiGroups":[""],"resources":["pods/exec"],"verbs":["create"]}
        - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["get","list","watch","create","patch"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["mpijobs.kubeflow.org"]}
    MXJob:
      served:
        - {"apiGroups":["kubeflow.org"],"resources":["mxjobs"],"verbs":["get","list","watch","patch","delete"]}
        - {"apiGroups":["kubeflow.org"],"resources":["mxjobs/status"],"verbs":["patch"]}
        - {"apiGroups":["kubeflow.org"],"resources":["mxjobs/finalizers"],"verbs":["update"]}
      cluster:
        - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["mxjobs.kubeflow.org"]}
  mpiV2beta1:
    served:
      - {"apiGroups":["kubeflow.org"],"resources":["mpijobs"],"verbs":["get","list","watch","patch","delete"]}
      - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/status"],"verbs":["patch"]}
      - {"apiGroups":["kubeflow.org"],"resources":["mpijobs/finalizers"],"verbs":["update"]}
      - {"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch","create","patch"]}
      - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch","create","patch"]}
      - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch","create","patch"]}
      - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["get","list","watch","create","patch","delete"]}
    cluster:
      - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["mpijobs.kubeflow.org"]}
trainJob:
  always:
    served:
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainjobs"],"verbs":["get","list","watch","patch","delete"]}
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainjobs/status"],"verbs":["patch"]}
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainjobs/finalizers"],"verbs":["update"]}
      - {"apiGroups":[""],"resources":["pods","services"],"verbs":["get","list","watch","create","patch","delete"]}
      - {"apiGroups":[""],"resources":["pods/log"],"verbs":["get"]}
      - {"apiGroups":[""],"resources":["configmaps"],"verbs":["create","patch"]}
      - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","create","patch"]}
      - {"apiGroups":["scheduling.volcano.sh","scheduling.x-k8s.io"],"resources":["podgroups"],"verbs":["get","list","watch","create","patch","delete"]}
      - {"apiGroups":[""],"resources":["configmaps","secrets"],"verbs":["get","list","watch","create","patch"]}
      - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["get","list","watch","create","patch","delete"]}
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainingruntimes"],"verbs":["get","list","watch"]}
      - {"apiGroups":["jobset.x-k8s.io"],"resources":["jobsets"],"verbs":["get","list","watch"]}
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainingruntimes"],"verbs":["patch"]}
    cluster:
      - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["trainjobs.trainer.kubeflow.org"]}
      - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
      - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["watch"],"resourceNames":["podgroups.scheduling.volcano.sh","podgroups.scheduling.x-k8s.io"]}
      - {"apiGroups":["scheduling.k8s.io"],"resources":["priorityclasses"],"verbs":["get","list","watch"]}
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["clustertrainingruntimes"],"verbs":["get","list","watch"]}
      - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"resourceNames":["trainingruntimes.trainer.kubeflow.org","clustertrainingruntimes.trainer.kubeflow.org","jobsets.jobset.x-k8s.io"],"verbs":["watch"]}
    own:
      - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch","create","update"]}
  allNamespaces:
    cluster:
      - {"apiGroups":["trainer.kubeflow.org"],"resources":["clustertrainingruntimes"],"verbs":["patch"]}
  trainerLease:
    cluster:
      - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"resourceNames":["trainer.kubeflow.org"],"verbs":["list"]}
  namespaceDefaults:
    cluster:
      - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
shuffle:
  served:
    - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices"],"verbs":["get","list","watch","patch"]}
    - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices/status"],"verbs":["patch"]}
    - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices/finalizers"],"verbs":["update"]}
    - {"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch","patch","delete"]}
    - {"apiGroups":[""],"resources":["configmaps","serviceaccounts","services"],"verbs":["get","list","watch","create","patch","delete"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["get","list","create","patch"]}
    - {"apiGroups":["apps"],"resources":["deployments","statefulsets"],"verbs":["get","list","watch","create","patch","delete"]}
    - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["get","list","watch","create","patch","delete"]}
  own:
    - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch","create","update"]}
webhook:
  own:
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["create"]}
    - {"apiGroups":[""],"resources":["secrets"],"verbs":["get","update"],"resourceNames":["$SECRET"]}
  groups:
    kubeflow.org:
      cluster:
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["create"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["get","update","delete"],"resourceNames":["validator.training-operator.kubeflow.org"]}
        - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["get"],"resourceNames":["$OWNER"]}
      served: []
    uniffle.apache.org:
      cluster:
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["create"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["get","update","delete"],"resourceNames":["rss-webhook"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["create"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["get","update","delete"],"resourceNames":["rss-webhook"]}
        - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["get"],"resourceNames":["$OWNER"]}
        - {"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}
        - {"apiGroups":["node.k8s.io"],"resources":["runtimeclasses"],"verbs":["get"]}
      served:
        - {"apiGroups":[""],"resources":["pods"],"verbs":["get","patch"]}
        - {"apiGroups":["uniffle.apache.org"],"resources":["remoteshuffleservices"],"verbs":["get","list","watch"]}
    trainer.kubeflow.org:
      cluster:
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["create"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["get","update","delete"],"resourceNames":["validator.trainer.kubeflow.org"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["create"]}
        - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["get","update","delete"],"resourceNames":["defaulter.trainer.kubeflow.org"]}
        - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["get"],"resourceNames":["$OWNER"]}
        - {"apiGroups":["trainer.kubeflow.org"],"resources":["clustertrainingruntimes"],"verbs":["get"]}
        - {"apiGroups":["scheduling.k8s.io"],"resources":["priorityclasses"],"verbs":["get"]}
      served:
        - {"apiGroups":["trainer.kubeflow.org"],"resources":["trainingruntimes"],"verbs":["get"]}
        - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}
