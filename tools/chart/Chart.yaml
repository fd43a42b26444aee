apiVersion: v2
name: muster
description: Controllers for Kubeflow's training jobs and Apache Uniffle's shuffle services
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
keywords: [kubeflow, pytorch, uniffle, spark]
annotations:
  licenses: Apache-2.0
