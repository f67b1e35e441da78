apiVersion: v2
name: nodetide
description: An event-driven node autoscaler for Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
