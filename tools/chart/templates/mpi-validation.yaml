{{- /*
mpi-operator shares no Lease with Muster and has no webhook configuration, so only its Deployment shows that it runs.
It is recognised as `kubectl muster takeover` recognises it. This file renders nothing.
*/}}
{{- if and (include "muster.hasMpiV2beta1" .) (not (include "muster.isMpiPaused" .)) }}
{{- range (lookup "apps/v1" "Deployment" "" "").items }}
{{- $labels := .spec.template.metadata.labels | default dict }}
{{- $hasLabel := has "mpi-operator" (list (get $labels "app") (get $labels "app.kubernetes.io/name")) }}
{{- $containers := list }}
{{- range .spec.template.spec.containers }}
{{- if regexMatch `(^|/)mpi-operator(:[^/]*)?(@.*)?$` (.image | default "") }}{{ $containers = append $containers . }}{{ end }}
{{- end }}
{{- if and (or $hasLabel $containers) .spec.replicas }}
{{- /* The two may run together only if each is known to watch one namespace, and those differ. */}}
{{- $mayOverlap := empty $.Values.watchNamespace }}
{{- range $containers | default .spec.template.spec.containers }}
{{- if has (include "muster.mpiOperatorNamespace" .) (list "" $.Values.watchNamespace) }}{{ $mayOverlap = true }}{{ end }}
{{- end }}
{{- if $mayOverlap }}
{{- fail (printf "trainingOperator.mpiPaused: mpi-operator runs as the Deployment %s/%s, and both operators would reconcile every MPIJob. To replace it, set trainingOperator.mpiPaused=true and run `kubectl muster takeover`. To keep it, leave MPIJob out of trainingOperator.kinds" .metadata.namespace .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
