# A group loses its annotations while its machines are replaced. It is left alone until they return, and the pods
# that need room meanwhile get it from another group.
version: 1
duration: 1h

groups:
  - name: main
    min: 1
    size: 3
    bootTime: 3m
    node:
      resources: {cpu: 4, memory: 16Gi}
  - name: spare
    node:
      resources: {cpu: 8, memory: 32Gi}

changes:
  - {at: 2m, group: {name: main, discovered: false}}
  - {at: 2m, roll: main}
  - {at: 4m, scale: deployment/api, replicas: 5}
  - {at: 14m, scale: deployment/api, replicas: 1}
  - {at: 30m, group: {name: main, discovered: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: api
          resources:
            requests: {cpu: 3, memory: 4Gi}
