{{/* The value is absent after `helm upgrade --reuse-values` from a release that did not have it. */}}
{{- define "muster.mpiJobVersion" -}}
{{- .Values.trainingOperator.mpiJobVersion | default "v1" -}}
{{- end }}

{{/* Not empty if this release has a Deployment for MPIJob v2beta1. */}}
{{- define "muster.hasMpiV2beta1" -}}
{{- with .Values.trainingOperator }}
{{- if and .enabled (has "MPIJob" .kinds) (eq (include "muster.mpiJobVersion" $) "v2beta1") }}true{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if there is such a Deployment, and it gets 0 replicas. */}}
{{- define "muster.isMpiPaused" -}}
{{- $own := .Values.trainingOperator.mpiPaused }}
{{- if and (include "muster.hasMpiV2beta1" .) (kindIs "bool" $own | ternary $own .Values.paused) }}true{{ end }}
{{- end }}

{{/*
The kinds that the webhook validates, as a YAML list. While MPIJob v2beta1 is paused its jobs may be mpi-operator's,
and must not depend on Muster's webhook.
*/}}
{{- define "muster.validatedKinds" -}}
{{- if and .Values.trainingOperator.enabled .Values.webhookServer.validateJobs }}
{{- range .Values.trainingOperator.kinds }}
{{- if not (and (eq . "MPIJob") (include "muster.isMpiPaused" $)) }}
- {{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Takes a container of mpi-operator, and gives the one namespace that it watches. It is empty if that is all of them, or
if the value is not a literal name. The last --namespace counts, and without one KUBEFLOW_NAMESPACE does.
*/}}
{{- define "muster.mpiOperatorNamespace" -}}
{{- $namespace := "" }}
{{- range .env }}{{ if eq .name "KUBEFLOW_NAMESPACE" }}{{ $namespace = .value | default "" }}{{ end }}{{ end }}
{{- $previous := "" }}
{{- range concat (.command | default list) (.args | default list) }}
{{- if regexMatch `^--?namespace$` $previous }}{{ $namespace = . }}
{{- else if regexMatch `(^|\s)--?namespace\b` . }}{{ $namespace = regexReplaceAll `^--?namespace=` . "" }}
{{- end }}
{{- $previous = . }}
{{- end }}
{{- regexFind `^[a-z0-9][-a-z0-9]*$` $namespace }}
{{- end }}
