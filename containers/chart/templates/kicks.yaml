{{- if .Values.kicks.enabled }}
{{- with .Values.kicks }}
{{- range $key := list "image" "agent" "repo" "prompt" "claim" }}
{{- $_ := required (printf "Set kicks.%s, or kicks.enabled to false." $key) (get $.Values.kicks $key) }}
{{- end }}
{{- $command := list "hive-launch" "kick" .agent "--config" "/etc/hive/hive.yaml" "--repo" .repo "--prompt" .prompt }}
{{- if and .backend .command }}
{{- fail "Set kicks.backend or kicks.command, not both." }}
{{- else if .backend }}
{{- $command = concat $command (list "--backend" .backend) }}
{{- else if .command }}
{{- $command = concat $command (list "--") .command }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "hive.metadata" (list $ "hive-kick") | nindent 2 }}
data:
  hive.yaml: {{ kindIs "string" .config | ternary .config (printf "%s\n" (toYaml (.config | default dict))) | toJson }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "hive.metadata" (list $ "hive-kick") | nindent 2 }}
spec:
  schedule: {{ toJson .schedule }}
  suspend: {{ .suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # A kick may have pushed before it failed.
      template:
        metadata:
          labels: {{ include "hive.podLabels" "kick" }}
        spec:
          restartPolicy: Never
          serviceAccountName: hive-launch
          automountServiceAccountToken: true
          shareProcessNamespace: true  # The pause process is then the init, and reaps.
          imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
          securityContext:
            runAsUser: {{ int64 .uid }}
            runAsGroup: {{ int64 .uid }}
            fsGroup: {{ int64 .uid }}
            fsGroupChangePolicy: OnRootMismatch
          containers:
            - name: kick
              image: {{ toJson .image }}
              command: {{ include "hive.command" $command }}
              workingDir: /data
              env: {{ prepend .env (dict "name" "HOME" "value" "/data") | toJson }}
              resources: {{ toJson .resources }}
              securityContext: {{- include "hive.containerSecurity" . | nindent 16 }}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: tmp, mountPath: /tmp}
                - {name: config, mountPath: /etc/hive/hive.yaml, subPath: hive.yaml, readOnly: true}
                {{- if .appKeySecret }}
                - {name: app-key, mountPath: /etc/hive-github-app, readOnly: true}
                {{- end }}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: {{ toJson .claim }}}}
            - {name: tmp, emptyDir: {}}
            - {name: config, configMap: {name: hive-kick}}
            {{- if .appKeySecret }}
            - {name: app-key, secret: {secretName: {{ toJson .appKeySecret }}, defaultMode: 288}}  # 0440
            {{- end }}
{{- include "hive.egress" (list $ "kick" (concat $.Values.networkPolicy.apiServer .egress)) }}
{{- end }}
{{- end }}
