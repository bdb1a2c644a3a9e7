{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "hive.metadata" (list $ "hive-deny-egress") | nindent 2 }}
spec:
  podSelector: {}
  policyTypes: [Egress]
---
# Policies only add up, so a Pod that is to have no network at all must be left out here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "hive.metadata" (list $ "hive-dns") | nindent 2 }}
spec:
  podSelector:
    matchExpressions: [{key: hive-launch/network, operator: NotIn, values: [none]}]
  policyTypes: [Egress]
  egress: {{ toJson .Values.networkPolicy.dns }}
{{- end }}
