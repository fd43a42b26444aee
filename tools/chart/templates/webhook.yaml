{{- /* The webhook registers itself once it runs, so a paused release has no configuration. */}}
{{- if include "muster.webhookGroups" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list . "webhook-server") | nindent 2 }}
    app.kubernetes.io/component: webhook-server
spec:
  # Callers are not authenticated, so no chart value exposes this Service outside the cluster.
  type: ClusterIP
  selector:
    {{- include "muster.selector" . | nindent 4 }}
    app.kubernetes.io/component: webhook-server
  ports:
    - { name: https, port: 443, targetPort: https }
{{- with .Values.webhookServer.allowedCallers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "muster.metadata" (list $ "webhook-server") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "muster.selector" $ | nindent 6 }}
      app.kubernetes.io/component: webhook-server
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: https }]
      from:
        {{- toYaml . | nindent 8 }}
    - ports: [{ port: metrics }, { port: probes }]
{{- end }}
{{- end }}
