apiVersion: v2
name: nodetide
description: An event-driven node autoscaler for Kubernetes
type: application
version: 0.2.0
appVersion: 0.2.0
