{{- if .Values.quota.enabled }}
apiVersion: v1
kind: ResourceQuota
metadata: {{- include "hive.metadata" (list $ "hive-sandboxes") | nindent 2 }}
spec:
  hard: {{ toJson .Values.quota.hard }}
{{- end }}
{{- if .Values.limitRange.enabled }}
---
apiVersion: v1
kind: LimitRange
metadata: {{- include "hive.metadata" (list $ "hive-sandboxes") | nindent 2 }}
spec:
  limits:
    - type: Container
      default: {{ toJson .Values.limitRange.default }}
      defaultRequest: {{ toJson .Values.limitRange.defaultRequest }}
{{- end }}
