# One of the clusters of `tools/demo fleet`. It needs another node after 3 s, and two more after 8 s.
version: 1
duration: 10m

groups:
  - name: workers
    min: 0
    max: 10
    bootTime: 2s
    node:
      resources: {cpu: 4, memory: 16Gi}

changes:
  - {at: 3s, scale: deployment/web, replicas: 1}
  - {at: 8s, scale: deployment/web, replicas: 3}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web
          resources:
            requests: {cpu: 3}
