# Every key of format 1. Each later release must read this file as it is.
version: 1
rules:
  - match: {name: "*"}
    pause: shrinking
    options:
      scale-down-unneeded-time: 5m
      scale-down-utilization-threshold: 0.4
  - match:
      name: gpu-*
      labels: {team: ml}
    min: 1
    max: 8
    pause: growing
    node:
      resources: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}
      labels: {example.com/driver: 1.30, example.com/mig: off}
      taints: ["nvidia.com/gpu=present:NoSchedule"]
      startupTaints: [example.com/driver-missing]
    options:
      scale-down-gpu-utilization-threshold: 0.2
      scale-down-unneeded-time: 30m
      scale-down-unready-time: 1h
      scale-down-delay-after-add: 1m
      scale-down-delay-after-delete: 2m
      scale-down-delay-after-failure: 3m
      max-node-provision-time: 25m
      max-node-startup-time: 20m
      ignore-daemonsets-utilization: true
