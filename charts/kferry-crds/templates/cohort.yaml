{{- if .Values.kueue.enabled }}
{{ include "crds.header" "cohorts.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Cohort
    plural: cohorts
    shortNames: [co]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: A group of ClusterQueues and other Cohorts that share spare quota.
          type: object
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              x-kubernetes-validations:
                {{- include "crds.limitsNeedParent" "parentName" | nindent 16 }}
              properties:
                parentName: {description: The Cohort above this one., {{ include "crds.objectName" . }} }
                {{- /* A Cohort lends its children's quota as well as its own. */}}
                {{- include "crds.resourceGroups" (dict "capLending" false) | nindent 16 }}
                {{- include "crds.fairSharing" . | nindent 16 }}
            status:
              type: object
              properties:
                fairSharing:
                  {{- include "crds.weightedShare" . | nindent 18 }}
{{- end }}
