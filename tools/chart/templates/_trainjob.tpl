{{/* Not empty if this release runs TrainJobs. The values are absent after `helm upgrade --reuse-values` from an older release. */}}
{{- define "muster.hasTrainJobs" -}}
{{- if (.Values.trainJobOperator).enabled }}true{{ end }}
{{- end }}

{{/* Not empty if the cluster has the CRD of ClusterTrainingRuntime. Without it, `lookup` of one is an error. */}}
{{- define "muster.servesRuntimes" -}}
{{- if .Capabilities.APIVersions.Has "trainer.kubeflow.org/v1alpha1/ClusterTrainingRuntime" }}true{{ end }}
{{- end }}

{{/* The names of the runtimes that this release installs or upgrades, as a YAML list. */}}
{{- define "muster.runtimeNames" -}}
{{- if include "muster.hasTrainJobs" . }}
{{- range (.Values.trainJobOperator.runtimes).install }}
{{- $found := and (include "muster.servesRuntimes" $) (lookup "trainer.kubeflow.org/v1alpha1" "ClusterTrainingRuntime" "" .) }}
{{- if or (not $found) (include "muster.isOurs" (list $ $found)) }}
- {{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
The namespace of the ConfigMap that the SDK reads. The SDK's default is kubeflow-system. The chart does not create that
namespace, since Helm could then delete it one day with whatever else had been installed there.
*/}}
{{- define "muster.sdkNamespace" -}}
{{- $usual := empty (lookup "v1" "Namespace" "" "kubeflow-system") | ternary .Release.Namespace "kubeflow-system" }}
{{- .Values.trainJobOperator.sdkNamespace | default $usual }}
{{- end }}
