{{- /* Checks that values.schema.json cannot express, or not with a clear message. This file renders nothing. */}}
{{- with .Values }}
{{- if not (or .trainingOperator.enabled .rssOperator.enabled (include "muster.hasTrainJobs" $)) }}
{{- fail "trainingOperator.enabled and rssOperator.enabled are both false, and so is trainJobOperator.enabled, which leaves nothing to install; set one to true" }}
{{- end }}
{{- if and (include "muster.hasTrainJobs" $) (not (hasKey .trainJobOperator "replicas")) }}
{{- fail "trainJobOperator.replicas is missing. If the release is from before trainJobOperator, upgrade it with --reset-then-reuse-values: --reuse-values leaves out the defaults of new values" }}
{{- end }}
{{- if and .rssOperator.enabled (not .webhookServer.enabled) }}
{{- fail "webhookServer.enabled must be true while rssOperator.enabled is: without the webhook, scaling in or evicting a shuffle server loses its data" }}
{{- end }}
{{- if ne (include "muster.mpiJobVersion" $) "v2beta1" }}
{{- range $key := list "mpiPaused" "mpiGangScheduler" "mpiClusterDomain" }}
{{- $value := get $.Values.trainingOperator $key }}
{{- if and $value (ne (toString $value) "inherit") }}
{{- fail (printf "trainingOperator.%s applies only to MPIJob v2beta1; remove it, or set trainingOperator.mpiJobVersion=v2beta1" $key) }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .monitoring.alerts (not .monitoring.serviceMonitor) }}
{{- fail "monitoring.alerts needs monitoring.serviceMonitor, which gives the metrics the labels that the alerts select by" }}
{{- end }}
{{- end }}

{{- /* The RBAC rules, ports and Leases depend on these flags, so the chart sets them and extraArgs must not. */}}
{{- $setBy := dict
  "namespace" "watchNamespace" "enable-scheme" "trainingOperator.kinds" "gang-scheduler-name" "trainingOperator.gangScheduler"
  "api-group" "webhookServer.validateJobs, trainJobOperator.enabled and rssOperator.enabled" "zap-log-level" "logLevel"
  "namespace-defaults" "trainingOperator.namespaceDefaults" "mpi-job-version" "trainingOperator.mpiJobVersion"
  "gang-scheduling" "trainingOperator.mpiGangScheduler" "cluster-domain" "trainingOperator.mpiClusterDomain"
  "restart-wrapper-image" "trainingOperator.restartWrapper.image" }}
{{- $fixed := list
  "leader-elect" "leader-election" "leader-election-id" "leader-election-namespace" "metrics-bind-address" "health-probe-bind-address"
  "port" "webhook-server-port" "url" "external-service" "webhook-service-name" "webhook-secret-name" "owner" }}
{{- range $key, $values := pick .Values "trainingOperator" "trainJobOperator" "rssOperator" "webhookServer" }}
{{- range $values.extraArgs }}
{{- $flag := regexReplaceAll "(?s)^-+|=.*$" . "" }}
{{- if hasKey $setBy $flag }}
{{- $value := get $setBy $flag }}
{{- if and (eq $key "trainJobOperator") (has $flag (list "namespace-defaults" "restart-wrapper-image")) }}{{ $value = replace "trainingOperator" $key $value }}{{ end }}
{{- fail (printf "%s.extraArgs must not hold --%s; use %s" $key $flag $value) }}
{{- else if has $flag $fixed }}
{{- fail (printf "%s.extraArgs must not hold --%s, which the chart decides; remove it" $key $flag) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* An operator does not start with a bad default. Of two for one key it reads the later, which is that in extraArgs. */}}
{{- $forms := .Files.Get "files/job-defaults.generated.json" | fromJson }}
{{- range $operator, $values := pick .Values "trainingOperator" "trainJobOperator" }}
{{- if $values.enabled }}
{{- $given := dict }}
{{- range $key, $value := $values.jobDefaults }}
{{- $_ := set $given $key (dict "in" "jobDefaults" "text" (include "muster.jobDefaultText" $value)) }}
{{- end }}
{{- $variables := list }}
{{- range $values.env }}{{ $variables = append $variables (printf "$(%s)" .name) }}{{ end }}
{{- range $values.extraArgs }}
{{- if regexMatch `^--?job-default(=|$)` . }}
{{- $pair := splitn "=" 3 . }}
{{- if eq (len $pair) 3 }}
{{- $_ := set $given (printf "muster/%s" (trimPrefix "muster/" $pair._1)) (dict "in" "extraArgs" "text" $pair._2) }}
{{- else if not (has $pair._1 $variables) }}
{{- fail (printf "%s.extraArgs: write --job-default=KEY=VALUE, not %q" $operator .) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $key, $default := $given }}
{{- /* Kubernetes replaces $(NAME) with a variable of the container, whose value may not be known here. */}}
{{- $hasVariable := false }}
{{- range $variables }}{{ if contains . (print $key $default.text) }}{{ $hasVariable = true }}{{ end }}{{ end }}
{{- if $hasVariable }}
{{- else if not (hasKey $forms $key) }}
{{- fail (printf "%s.%s: %s is not a known default: use one of %s" $operator $default.in $key (keys $forms | sortAlpha | join ", ")) }}
{{- else }}
{{- with include "muster.jobDefaultProblem" (list (get $forms $key) $default.text) }}
{{- fail (printf "%s.%s: %s %s" $operator $default.in $key .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- if include "muster.hasTrainJobs" . }}
{{- range $runtime, $annotations := (.Values.trainJobOperator.runtimes).annotations }}
{{- if not (has $runtime ($.Values.trainJobOperator.runtimes.install | default list)) }}
{{- fail (printf "trainJobOperator.runtimes.annotations: %s is not in trainJobOperator.runtimes.install; add it there, or remove it here" $runtime) }}
{{- end }}
{{- range $key, $value := $annotations }}
{{- with include "muster.jobDefaultProblem" (list (get $forms $key) (include "muster.jobDefaultText" $value)) }}
{{- fail (printf "trainJobOperator.runtimes.annotations.%s: %s %s" $runtime $key .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /*
Webhook configurations have fixed names, so two webhook servers would keep overwriting each other's. A configuration that
calls another Service also shows that another operator is installed. That operator shares no Lease with ours, so if we
run every kind in every namespace, both would reconcile the same jobs.
*/}}
{{- if not .Values.paused }}
{{- $groups := include "muster.webhookGroups" . | fromYamlArray }}
{{- $everyKind := (.Files.Get "files/rbac.generated.yaml" | fromYaml).training.kinds }}
{{- if and .Values.trainingOperator.enabled (not .Values.watchNamespace) (eq (len .Values.trainingOperator.kinds) (len $everyKind)) }}
{{- $groups = append $groups "kubeflow.org" | uniq }}
{{- end }}
{{- if and (include "muster.hasTrainJobs" .) (not .Values.watchNamespace) }}{{ $groups = append $groups "trainer.kubeflow.org" | uniq }}{{ end }}
{{- $configurations := dict "kubeflow.org" "validator.training-operator.kubeflow.org" "uniffle.apache.org" "rss-webhook" "trainer.kubeflow.org" "validator.trainer.kubeflow.org" }}
{{- $ours := printf "%s/%s" .Release.Namespace (include "muster.name" (list . "webhook-server")) }}
{{- range $group := $groups }}
{{- $name := get $configurations $group }}
{{- $found := lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" $name }}
{{- /* trainer-validation.yaml has the messages for Trainer's own configuration. */}}
{{- $isTrainers := and (eq $group "trainer.kubeflow.org") (not (dig "metadata" "annotations" "muster/registration" "" $found)) }}
{{- range ternary list $found.webhooks $isTrainers }}
{{- with .clientConfig.service }}
{{- $theirs := printf "%s/%s" .namespace .name }}
{{- if and (ne $theirs $ours) (lookup "v1" "Service" .namespace .name) }}
{{- if eq $group "trainer.kubeflow.org" }}
{{- fail (printf "trainJobOperator.enabled: another release of Muster runs TrainJobs, with the Service %s. Set trainJobOperator.enabled=false, or else webhookServer.validateJobs=false and a watchNamespace that the other leaves out" $theirs) }}
{{- end }}
{{- $off := eq $group "kubeflow.org" | ternary "webhookServer.validateJobs=false, and a watchNamespace or trainingOperator.kinds that the other leaves out" "rssOperator.enabled=false" }}
{{- fail (printf "paused: the webhook configuration %s already calls the Service %s. To replace a Go operator, set paused=true and run `kubectl muster takeover`. Beside another release of Muster, set %s" $name $theirs $off) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
