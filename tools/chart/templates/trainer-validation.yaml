{{- /* Checks of what Kubeflow Trainer has installed, and of the runtimes. This file renders nothing. */}}
{{- if include "muster.hasTrainJobs" . }}
{{- $guide := "docs/trainer-switch.md has the steps" }}

{{- /* Trainer always watches every namespace, so no value of watchNamespace keeps the two apart. */}}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- $labels := .spec.template.metadata.labels | default dict }}
{{- $isTrainer := and (has (get $labels "app.kubernetes.io/name") (list "trainer" "kubeflow-trainer")) (eq (get $labels "app.kubernetes.io/component") "manager") }}
{{- range .spec.template.spec.containers }}
{{- if regexMatch `(^|/)trainer-controller-manager(:[^/]*)?(@.*)?$` (.image | default "") }}{{ $isTrainer = true }}{{ end }}
{{- end }}
{{- if and $isTrainer .spec.replicas }}
{{- fail (printf "trainJobOperator.enabled: Kubeflow Trainer runs as the Deployment %s/%s, and both would run every TrainJob. To replace it, let its jobs end and run `kubectl scale deployment %s --namespace %s --replicas=0`; %s. To keep it, set trainJobOperator.enabled=false" .metadata.namespace .metadata.name .metadata.name .metadata.namespace $guide) }}
{{- end }}
{{- end }}

{{- /* Trainer's webhooks fail closed. Muster's webhook marks the configurations that it registers with this annotation. */}}
{{- $left := list }}
{{- range $kind, $name := dict "ValidatingWebhookConfiguration" "validator.trainer.kubeflow.org" "MutatingWebhookConfiguration" "defaulter.trainer.kubeflow.org" }}
{{- $found := lookup "admissionregistration.k8s.io/v1" $kind "" $name }}
{{- if and $found.webhooks (not (dig "metadata" "annotations" "muster/registration" "" $found)) }}
{{- $left = append $left (printf "%s/%s" (lower $kind) $name) }}
{{- end }}
{{- end }}
{{- with $left }}
{{- fail (printf "trainJobOperator.enabled: Kubeflow Trainer's webhooks are still registered, and refuse every TrainJob once Trainer has stopped. Run `kubectl delete %s`; %s. To keep Trainer, set trainJobOperator.enabled=false" (join " " .) $guide) }}
{{- end }}

{{- /* Kueue's shipped configuration watches JobSets wherever TrainJob is served. Its manager exits if it cannot, which stops every queue. */}}
{{- $apis := .Capabilities.APIVersions }}
{{- $hasKueue := or ($apis.Has "kueue.x-k8s.io/v1beta1") ($apis.Has "kueue.x-k8s.io/v1beta2") }}
{{- if and $hasKueue (not ($apis.Has "jobset.x-k8s.io/v1alpha2")) (not .Values.trainJobOperator.jobSetCrd) }}
{{- fail "trainJobOperator.jobSetCrd: this cluster has Kueue and no JobSet CRD, and Kueue's manager exits if it finds TrainJob without JobSet. Set trainJobOperator.jobSetCrd=true, or install JobSet first" }}
{{- end }}

{{- /* Every release of Trainer calls its API v1alpha1, so only the fields tell an older CRD. */}}
{{- range dig "spec" "versions" list (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "trainjobs.trainer.kubeflow.org") }}
{{- $fields := dig "schema" "openAPIV3Schema" "properties" "spec" "properties" dict . }}
{{- if and $fields (not (hasKey $fields "runtimePatches")) }}
{{- fail "trainJobOperator.enabled: the CRD trainjobs.trainer.kubeflow.org is from a Trainer older than 2.2, and Muster would ignore its jobs' pod overrides. Rewrite those as spec.runtimePatches, and run `kubectl apply --server-side --force-conflicts -f tools/chart/files/trainer-crds.generated.yaml`" }}
{{- end }}
{{- end }}
{{- end }}

{{- /* As with the CRDs in crd-validation.yaml, Helm would delete another's runtime that has taken the place of ours. */}}
{{- if and .Release.IsUpgrade (include "muster.servesRuntimes" .) }}
{{- range $name := include "muster.lastRuntimes" . | splitList "," | compact }}
{{- $found := lookup "trainer.kubeflow.org/v1alpha1" "ClusterTrainingRuntime" "" $name }}
{{- $isKept := eq (dig "metadata" "annotations" "helm.sh/resource-policy" "" $found) "keep" }}
{{- if and $found (not $isKept) (not (include "muster.isOurs" (list $ $found))) }}
{{- fail (printf "the ClusterTrainingRuntime %s seems to have replaced one that this release installed, so Helm would delete it. First run `kubectl annotate clustertrainingruntime %s helm.sh/resource-policy=keep`" $name $name) }}
{{- end }}
{{- end }}
{{- end }}
