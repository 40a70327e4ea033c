{{- if .Values.kueue.enabled }}
{{ include "crds.header" "resourceflavors.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ResourceFlavor
    plural: resourceflavors
    shortNames: [flavor, flavors, rf]
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A kind of node that quota is counted for.
          type: object
          x-kubernetes-validations:
            - rule: >-
                !has(oldSelf.spec) || !has(oldSelf.spec.topologyName) ||
                (has(self.spec) && has(self.spec.topologyName) && self.spec.topologyName == oldSelf.spec.topologyName)
              message: topologyName is immutable once set
              fieldPath: .spec.topologyName
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)"
                  message: topologyName needs at least one of nodeLabels
              properties:
                nodeLabels:
                  description: The labels of such nodes. Admitted Pods get them as their nodeSelector.
                  type: object
                  maxProperties: 8
                  x-kubernetes-map-type: atomic
                  additionalProperties: { {{ include "crds.labelValue" . }} }
                nodeTaints:
                  description: The taints of such nodes. A pod set must tolerate them to get this flavor.
                  {{- include "crds.taints" . | nindent 18 }}
                tolerations:
                  description: Added to admitted Pods.
                  {{- include "crds.tolerations" . | nindent 18 }}
                topologyName: {description: The Topology that such nodes are arranged in., {{ include "crds.objectName" . }} }
{{- end }}
