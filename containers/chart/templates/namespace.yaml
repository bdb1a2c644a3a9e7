{{- if .Values.namespace.create }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Values.namespace.name | quote }}
  annotations:
    helm.sh/resource-policy: keep
  labels:
    {{- range $mode, $level := .Values.podSecurity }}
    pod-security.kubernetes.io/{{ $mode }}: {{ $level | quote }}
    {{- end }}
{{- end }}
