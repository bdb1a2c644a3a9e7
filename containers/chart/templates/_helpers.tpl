{{/* The name, namespace and labels of an object. Takes (list $ NAME). */}}
{{- define "hive.metadata" -}}
{{- $top := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $top.Values.namespace.name | quote }}
labels:
  app.kubernetes.io/name: hive-sandboxes
  app.kubernetes.io/instance: {{ $top.Release.Name | quote }}
{{- end }}

{{/* What tells the Pods of one of the chart's CronJobs from a sandbox. */}}
{{- define "hive.podLabels" -}}
{app.kubernetes.io/name: hive-sandboxes, app.kubernetes.io/component: {{ . }}}
{{- end }}

{{/* A list of words as a container's command. Kubernetes would expand $(NAME) in them, and turn $$ into $. */}}
{{- define "hive.command" -}}
{{ toJson . | replace "$" "$$" }}
{{- end }}

{{- define "hive.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
runAsNonRoot: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Opens egress for the Pods of one CronJob. Takes (list $ COMPONENT RULES). */}}
{{- define "hive.egress" -}}
{{- $top := index . 0 -}}
{{- if $top.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "hive.metadata" (list $top (print "hive-" (index . 1))) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "hive.podLabels" (index . 1) }}
  policyTypes: [Egress]
  egress: {{ toJson (index . 2) }}
{{- end }}
{{- end }}
