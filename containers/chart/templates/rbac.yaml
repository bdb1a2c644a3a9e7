apiVersion: v1
kind: ServiceAccount
metadata: {{- include "hive.metadata" (list $ "hive-launch") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "hive.metadata" (list $ "hive-launch") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, get, list, delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "hive.metadata" (list $ "hive-launch") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hive-launch}
subjects:
  - {kind: ServiceAccount, name: hive-launch, namespace: {{ .Values.namespace.name | quote }}}
  {{- range .Values.rbac.extraSubjects }}
  - {{ toJson . }}
  {{- end }}
