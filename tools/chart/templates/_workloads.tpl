{{/* The API groups that the webhook serves, as a YAML list. */}}
{{- define "muster.webhookGroups" -}}
{{- if .Values.webhookServer.enabled }}
{{- if include "muster.validatedKinds" . }}
- kubeflow.org
{{- end }}
{{- if and (include "muster.hasTrainJobs" .) .Values.webhookServer.validateJobs }}
- trainer.kubeflow.org
{{- end }}
{{- if .Values.rssOperator.enabled }}
- uniffle.apache.org
{{- end }}
{{- end }}
{{- end }}

{{/*
One entry for each Deployment, as a YAML list. Its RBAC rules are split by where they are granted: `served` in the
watched namespaces, `own` in the release's, and `cluster` by the name of the ClusterRole that holds them.

MPIJob v2beta1 always has a Deployment of its own. So only its ServiceAccount may read Secrets, and it can replace
mpi-operator, or give way to it, while the other kinds keep running.
*/}}
{{- define "muster.workloads" -}}
{{- $rbac := .Files.Get "files/rbac.generated.yaml" | fromYaml }}
{{- $context := dict "root" . "rbac" $rbac }}
{{- with .Values.trainingOperator }}
{{- $kinds := .kinds }}
{{- if include "muster.hasMpiV2beta1" $ }}
{{- $kinds = without $kinds "MPIJob" }}
{{ include "muster.training" (merge (dict "suffix" "training-operator-mpijob" "kinds" (list "MPIJob") "isMpiV2beta1" true) $context) }}
{{- end }}
{{- if and .enabled .deploymentPerKind }}
{{- range $kinds }}
{{ include "muster.training" (merge (dict "suffix" (printf "training-operator-%s" (lower .)) "kinds" (list .)) $context) }}
{{- end }}
{{- else if and .enabled $kinds }}
{{ include "muster.training" (merge (dict "suffix" "training-operator" "kinds" $kinds "hasAllKinds" (eq (len .kinds) (len $rbac.training.kinds))) $context) }}
{{- end }}
{{- end }}
{{- if include "muster.hasTrainJobs" . }}
{{ include "muster.trainJob" $context }}
{{- end }}
{{- if .Values.rssOperator.enabled }}
- suffix: rss-operator
  component: rss-operator
  key: rssOperator
  paused: {{ .Values.paused }}
  args: [--leader-election=true]
  served: {{ toJson $rbac.shuffle.served }}
  own: {{ toJson $rbac.shuffle.own }}
{{- end }}
{{- if include "muster.webhookGroups" . }}
{{ include "muster.webhook" $context }}
{{- end }}
{{- end }}

{{- define "muster.training" -}}
{{- $values := .root.Values.trainingOperator }}
{{- $parts := list .rbac.training.always }}
{{- $gangScheduler := $values.gangScheduler }}
{{- if .isMpiV2beta1 }}
{{- $parts = append $parts .rbac.training.mpiV2beta1 }}
{{- if kindIs "string" $values.mpiGangScheduler }}{{ $gangScheduler = $values.mpiGangScheduler }}{{ end }}
{{- else }}
{{- range .kinds }}{{ $parts = append $parts (get $.rbac.training.kinds .) }}{{ end }}
{{- end }}
{{- if $gangScheduler }}{{ $parts = append $parts .rbac.training.gang }}{{ end }}
{{- if include "muster.readsNamespaces" $values }}{{ $parts = append $parts .rbac.training.namespaceDefaults }}{{ end }}
- suffix: {{ .suffix }}
  component: training-operator
  key: trainingOperator
  {{- if .isMpiV2beta1 }}
  paused: {{ not (empty (include "muster.isMpiPaused" .root)) }}
  {{- /* `kubectl muster takeover` tells this Deployment from the others by this label. */}}
  labels: { muster/mpi-job-version: v2beta1 }
  {{- else }}
  paused: {{ .root.Values.paused }}
  {{- end }}
  args:
    - --leader-elect=true
    {{- include "muster.initContainerArgs" .root }}
    - --leader-election-id={{ include "muster.name" (list .root .suffix) }}
    {{- /* A kind that --enable-scheme names raises an alert while its CRD is missing. Without the flag the operator runs the kinds whose CRDs exist, which suits CRDs that are installed separately. */}}
    {{- if or .root.Values.crds.install (not .hasAllKinds) }}
    {{- range .kinds }}
    - --enable-scheme={{ . }}
    {{- end }}
    {{- end }}
    {{- /* Without this flag the operator runs whichever version is served, and so would run v2beta1 beside mpi-operator, or beside the Deployment that is meant for it. */}}
    - --mpi-job-version={{ empty .isMpiV2beta1 | ternary "v1" "v2beta1" }}
    {{- with $gangScheduler }}
    - {{ printf "--%s=%s" (empty $.isMpiV2beta1 | ternary "gang-scheduler-name" "gang-scheduling") . | toJson }}
    {{- end }}
    {{- if and .isMpiV2beta1 (kindIs "string" $values.mpiClusterDomain) }}
    - {{ printf "--cluster-domain=%s" $values.mpiClusterDomain | toJson }}
    {{- end }}
    {{- include "muster.jobArgs" (list .root $values) }}
  {{- include "muster.operatorRules" (list .root .suffix $parts) }}
{{- end }}

{{- define "muster.trainJob" -}}
{{- $values := .root.Values.trainJobOperator }}
{{- $parts := list .rbac.trainJob.always .rbac.trainJob.trainerLease }}
{{- if not .root.Values.watchNamespace }}{{ $parts = append $parts .rbac.trainJob.allNamespaces }}{{ end }}
{{- if include "muster.readsNamespaces" $values }}{{ $parts = append $parts .rbac.trainJob.namespaceDefaults }}{{ end }}
- suffix: trainjob-operator
  component: trainjob-operator
  key: trainJobOperator
  paused: {{ .root.Values.paused }}
  args:
    - --leader-elect=true
    {{- include "muster.initContainerArgs" .root }}
    - --leader-election-id={{ include "muster.name" (list .root "trainjob-operator") }}
    {{- include "muster.jobArgs" (list .root $values) }}
  {{- include "muster.operatorRules" (list .root "trainjob-operator" $parts) }}
{{- end }}

{{/* Takes an operator's values. The key is absent after `helm upgrade --reuse-values` from a release that did not have it. */}}
{{- define "muster.readsNamespaces" -}}
{{- if ne (toJson .namespaceDefaults) "false" }}true{{ end }}
{{- end }}

{{/* OpenShift gives each pod a user from its namespace's range, and refuses a container that names another. */}}
{{- define "muster.initContainerArgs" }}
    {{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
    - --init-container-user=0
    {{- end }}
{{- end }}

{{/* Takes (list $ values), and gives the flags for the values that both operators of jobs have. */}}
{{- define "muster.jobArgs" }}
    {{- $values := last . }}
    {{- /* This value too is absent after `--reuse-values` from an older release. */}}
    {{- $wrapper := $values.restartWrapper | default dict }}
    {{- $wrapperImage := $wrapper.image | default (include "muster.image" (list (first .) "restart-wrapper")) }}
    - {{ printf "--restart-wrapper-image=%s" (eq (toJson $wrapper.enabled) "false" | ternary "" $wrapperImage) | toJson }}
    {{- if not (include "muster.readsNamespaces" $values) }}
    - --namespace-defaults=false
    {{- end }}
    {{- range $key, $value := $values.jobDefaults }}
    - {{ printf "--job-default=%s=%s" $key (include "muster.jobDefaultText" $value) | toJson }}
    {{- end }}
{{- end }}

{{/* Takes (list $ suffix parts), where each part has rules by scope, and gives an entry's `served`, `own` and `cluster`. */}}
{{- define "muster.operatorRules" }}
  {{- $rules := dict "served" list "own" list "cluster" list }}
  {{- range $part := last . }}
  {{- range $scope, $more := $part }}{{ $_ := set $rules $scope (concat (get $rules $scope) $more) }}{{ end }}
  {{- end }}
  served: {{ toJson $rules.served }}
  own: {{ toJson $rules.own }}
  cluster:
    {{ include "muster.clusterName" (list (first .) (printf "%s-cluster" (index . 1))) }}: {{ toJson $rules.cluster }}
{{- end }}

{{- define "muster.webhook" -}}
{{- $groups := include "muster.webhookGroups" .root | fromYamlArray }}
{{- $secret := include "muster.name" (list .root "webhook-certificate") }}
{{- $served := list }}
{{- range $groups }}{{ $served = concat $served (get $.rbac.webhook.groups .).served }}{{ end }}
- suffix: webhook-server
  component: webhook-server
  key: webhookServer
  paused: {{ .root.Values.paused }}
  args:
    - --port=9443
    - --external-service={{ include "muster.name" (list .root "webhook-server") }}
    - --webhook-secret-name={{ $secret }}
    {{- range $groups }}
    - --api-group={{ . }}
    - --owner={{ . }}={{ include "muster.ownerName" (list $.root .) }}
    {{- end }}
    {{- if has "kubeflow.org" $groups }}
    {{- range include "muster.validatedKinds" .root | fromYamlArray }}
    - --enable-scheme={{ . }}
    {{- end }}
    - --mpi-job-version={{ include "muster.mpiJobVersion" .root }}
    {{- end }}
  served: {{ toJson $served }}
  own: {{ toJson .rbac.webhook.own | replace "$SECRET" $secret }}
  cluster:
    {{- range $groups }}
    {{- $owner := include "muster.ownerName" (list $.root .) }}
    {{ $owner }}: {{ toJson (get $.rbac.webhook.groups .).cluster | replace "$OWNER" $owner }}
    {{- end }}
{{- end }}
