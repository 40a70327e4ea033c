{{- if .Values.kueue.enabled }}
{{ include "crds.header" "topologies.kueue.x-k8s.io" }}
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Topology
    plural: topologies
    shortNames: [topo]
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: How nodes are grouped, such as into racks and those into blocks.
          type: object
          required: [spec]
          properties:
            {{- include "crds.objectFields" . | nindent 12 }}
            spec:
              type: object
              required: [levels]
              properties:
                levels:
                  description: From the widest grouping to the narrowest.
                  type: array
                  minItems: 1
                  maxItems: 16
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [nodeLabel]
                    properties:
                      nodeLabel: {description: The label that names a node's group at this level., {{ include "crds.labelKey" . }} }
                  x-kubernetes-validations:
                    - rule: self.all(a, self.exists_one(b, b.nodeLabel == a.nodeLabel))
                      message: each level needs a nodeLabel of its own
                    - rule: >-
                        self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname' ||
                        self.all(a, a.nodeLabel != 'kubernetes.io/hostname')
                      message: kubernetes.io/hostname may only be the last level
                    # An assignment then names only hosts, so it holds whatever the levels above are.
                    - rule: >-
                        self == oldSelf ||
                        [self, oldSelf].all(levels, levels[size(levels) - 1].nodeLabel == 'kubernetes.io/hostname')
                      message: levels may change only if they end in kubernetes.io/hostname before and after
{{- end }}
