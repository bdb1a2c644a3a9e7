{{- if .Values.reaper.enabled }}
{{- with .Values.reaper }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "hive.metadata" (list $ "hive-reaper") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "hive.metadata" (list $ "hive-reaper") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "hive.metadata" (list $ "hive-reaper") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hive-reaper}
subjects:
  - {kind: ServiceAccount, name: hive-reaper, namespace: {{ $.Values.namespace.name | quote }}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "hive.metadata" (list $ "hive-reaper") | nindent 2 }}
spec:
  schedule: {{ toJson .schedule }}
  suspend: {{ .suspend }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800  # A run that never starts would hold up all later ones.
      template:
        metadata:
          labels: {{ include "hive.podLabels" "reaper" }}
        spec:
          restartPolicy: Never
          serviceAccountName: hive-reaper
          automountServiceAccountToken: true
          imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
          securityContext: {runAsUser: 65534, runAsGroup: 65534}
          containers:
            - name: reaper
              image: {{ required "Set reaper.image to an image with sh, date and kubectl, or reaper.enabled to false." .image | toJson }}
              command: {{ include "hive.command" (list "sh" "-c" ($.Files.Get "files/reap.sh")) }}
              env:
                - {name: HOME, value: /tmp}
                - {name: NAMESPACE, value: {{ $.Values.namespace.name | quote }}}
                - {name: TTL_SECONDS, value: {{ mul .ttlHours 3600 | quote }}}
              resources: {{ toJson .resources }}
              securityContext: {{- include "hive.containerSecurity" . | nindent 16 }}
              volumeMounts: [{name: tmp, mountPath: /tmp}]
          volumes: [{name: tmp, emptyDir: {}}]
{{- include "hive.egress" (list $ "reaper" $.Values.networkPolicy.apiServer) }}
{{- end }}
{{- end }}
