# Kueue watches JobSets whenever it queues TrainJobs, and cannot start if their CRD is missing. Muster makes no JobSet, so
# this CRD is enough. It refuses every object, since no controller would run one. Delete it before installing JobSet.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: jobset.x-k8s.io
  scope: Namespaced
  names: { kind: JobSet, listKind: JobSetList, plural: jobsets, singular: jobset }
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations:
            - rule: 'false'
              message: >-
                JobSet is not installed in this cluster, so nothing would run this object. Its CRD is a stand-in from
                Muster, which Kueue needs. Submit a TrainJob, or delete the CRD jobsets.jobset.x-k8s.io and install JobSet
