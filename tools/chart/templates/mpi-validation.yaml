{{- /*
mpi-operator shares no Lease with Muster and has no webhook configuration, so only its Deployment shows that it runs.
It is recognised as `kubectl muster takeover` recognises it. This file renders nothing.
*/}}
{{- if and (include "muster.hasMpiV2beta1" .) (not (include "muster.isMpiPaused" .)) }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- $labels := .spec.template.metadata.labels | default dict }}
{{- $isMpiOperator := has "mpi-operator" (list (get $labels "app") (get $labels "app.kubernetes.io/name")) }}
{{- range .spec.template.spec.containers }}
{{- if regexMatch `(^|/)mpi-operator(:[^/]*)?(@.*)?$` (.image | default "") }}{{ $isMpiOperator = true }}{{ end }}
{{- end }}
{{- if and $isMpiOperator .spec.replicas }}
{{- /* If each of the two watches one namespace, those may differ. Its flags cannot be evaluated here, so that is allowed. */}}
{{- $isNamespaced := regexMatch `"--?namespace[="]|"KUBEFLOW_NAMESPACE"` (toJson .spec.template.spec.containers) }}
{{- if not (and $.Values.watchNamespace $isNamespaced) }}
{{- fail (printf "trainingOperator.mpiPaused: mpi-operator runs as the Deployment %s/%s, and both operators would reconcile every MPIJob. To replace it, set trainingOperator.mpiPaused=true and run `kubectl muster takeover`. To keep it, leave MPIJob out of trainingOperator.kinds" .metadata.namespace .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
