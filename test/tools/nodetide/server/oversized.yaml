# Ends while the replacement of a large node by a small one waits for the unneeded time.
version: 1
duration: 5m
flags: [--consolidate]
groups:
  - {name: big, size: 1, node: {resources: {cpu: 16, memory: 64Gi}}}
  - {name: small, node: {resources: {cpu: 4, memory: 16Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nodetide-groups, namespace: kube-system}
data:
  groups: "{version: 1, rules: [{match: {name: big}, price: 1}, {match: {name: small}, price: 0.25}]}"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  template:
    spec:
      containers: [{name: main, resources: {requests: {cpu: 2, memory: 8Gi}}}]
