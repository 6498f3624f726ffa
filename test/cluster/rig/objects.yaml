# The manifests ask for more than a small machine has. Every pod's requests are lowered, and its limits stay.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: small-requests
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.containers.transformList(i, c,
            JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/resources/requests", value: {"cpu": "50m", "memory": "32Mi"}})
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.?initContainers.orValue([]).transformList(i, c,
            JSONPatch{op: "add", path: "/spec/initContainers/" + string(i) + "/resources/requests", value: {"cpu": "50m", "memory": "32Mi"}})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: small-requests
spec:
  policyName: small-requests
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/no-provisioner
