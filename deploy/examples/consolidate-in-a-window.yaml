# Demand falls after half an hour, but a budget allows no move before 11:00 in Tokyo, two hours into the run. Then a
# small node is bought, the pods move to it, and the large one goes.
version: 1
duration: 3h
flags: [--expander=price, --consolidate]

groups:
  - name: large
    size: 1
    node:
      resources: {cpu: 16, memory: 64Gi}
  - name: small
    node:
      resources: {cpu: 4, memory: 16Gi}

changes:
  - {at: 30m, scale: deployment/web, replicas: 3}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nodetide-groups, namespace: kube-system}
data:
  groups: |
    version: 1
    rules:
      - match: {name: large}
        price: 0.768
        budgets:
          - {nodes: 0, schedule: "0 3 * * mon-fri", duration: 8h, timeZone: Asia/Tokyo}
      - match: {name: small}
        price: 0.192
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 15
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
            requests: {cpu: 1, memory: 2Gi}
