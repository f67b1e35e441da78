# Every key of format 1. Each later release must read this file as it is.
version: 1
limits:
  - name: east-gpus
    resource: nvidia.com/gpu
    max: 64
    clusters: {account: research}
    groups:
      topology.kubernetes.io/region: us-east-1
      node.kubernetes.io/instance-type: [p4d.24xlarge, p5.48xlarge]
  - {name: cores, resource: cpu, max: 1500.5}
  - {name: memory, resource: memory, max: 4Ti}
  - {name: nodes, resource: nodes, max: 200, clusters: {tier: 1.10}}
retired: [old-lab, Demo.2]
