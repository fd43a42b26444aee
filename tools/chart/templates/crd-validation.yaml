{{- /* Checks of the CRDs that are installed. This file renders nothing. */}}

{{- /*
With crds.install=false, an operator leaves a kind alone until its version is served. Only v2beta1, which is never a
default, is refused even then, and so is a CRD that serves both versions of MPIJob.
*/}}
{{- range include "muster.kinds" . | fromYamlArray }}
{{- $mustBeServed := or $.Values.crds.install (eq .version "v2beta1") }}
{{- if or $mustBeServed (eq .kind "MPIJob") }}
{{- $name := printf "%s.%s" .plural .group }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $served := include "muster.servedVersions" $found | fromJsonArray }}
{{- $isOurs := include "muster.isOurs" (list $ $found) }}

{{- /* A CRD's versions are views of the same objects, and MPIJob's cannot be converted. So not even our own CRD is changed. */}}
{{- $other := eq .version "v1" | ternary "v2beta1" "v1" }}
{{- if and (eq .kind "MPIJob") (has $other $served) }}
{{- $leaveOut := "To leave MPIJob alone, take it out of trainingOperator.kinds" }}
{{- if has .version $served }}
{{- fail (printf "trainingOperator.mpiJobVersion is %s, but this cluster's CRD %s serves %s too. Jobs of the two versions cannot be told apart, so the operator would run no MPIJob. Install a CRD with one version. %s" .version $name $other $leaveOut) }}
{{- else if $mustBeServed }}
{{- $takeover := and (eq $other "v2beta1") (not $isOurs) | ternary ", and if mpi-operator runs, trainingOperator.mpiPaused=true for `kubectl muster takeover`" "" }}
{{- fail (printf "trainingOperator.mpiJobVersion is %s, but this cluster's CRD %s serves %s, and the chart never changes its version. To run %s, set trainingOperator.mpiJobVersion=%s%s. %s. To switch to %s, first run `kubectl delete crd %s`, which deletes every MPIJob and its pods" .version $name $other $other $other $takeover $leaveOut .version $name) }}
{{- end }}
{{- end }}

{{- if and $mustBeServed $found (not $isOurs) (not (has .version $served)) }}
{{- $switch := eq .group "trainer.kubeflow.org" | ternary "trainJobOperator" "rssOperator" }}
{{- $fix := eq .group "kubeflow.org" | ternary (printf "trainingOperator.kinds: leave out %s" .kind) (printf "%s.enabled: set it to false" $switch) }}
{{- fail (printf "%s, since this cluster's CRD %s serves %s and not %s" $fix $name (join ", " $served) .version) }}
{{- end }}
{{- end }}
{{- end }}

{{- /*
An upgrade deletes by name whatever the last revision had and this one lacks, unless the live object asks to be kept. If
one of our CRDs has since been replaced by another's, as when mpi-operator is installed, that would delete all its jobs.
A template cannot read the last revision, so each Deployment lists that revision's CRDs in an annotation.
*/}}
{{- if .Release.IsUpgrade }}
{{- $listed := list }}
{{- $mayHaveMpiJob := false }}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
{{- if include "muster.isOurs" (list $ .) }}
{{- if hasKey .metadata.annotations "muster/crds" }}
{{- $listed = concat $listed (get .metadata.annotations "muster/crds" | splitList "," | compact) }}
{{- else if contains "--enable-scheme=MPIJob" (toJson .spec.template.spec.containers) }}
{{- /* Version 0.1.0 had no such annotation. It gave the operator this flag whenever it installed MPIJob v1. */}}
{{- $mayHaveMpiJob = or $mayHaveMpiJob (eq (dig "metadata" "labels" "app.kubernetes.io/component" "" .) "training-operator") }}
{{- end }}
{{- end }}
{{- end }}
{{- range $name := concat $listed (ternary (list "mpijobs.kubeflow.org") list $mayHaveMpiJob) | uniq }}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $wasOurs := or (has $name $listed) (not (has "v1" (include "muster.servedVersions" $found | fromJsonArray))) }}
{{- $isKept := eq (dig "metadata" "annotations" "helm.sh/resource-policy" "" $found) "keep" }}
{{- if and $found $wasOurs (not $isKept) (not (include "muster.isOurs" (list $ $found))) }}
{{- fail (printf "the CRD %s seems to have replaced one that this release installed, so Helm would delete it and all its objects. First run `kubectl annotate crd %s helm.sh/resource-policy=keep`" $name $name) }}
{{- end }}
{{- end }}
{{- end }}
