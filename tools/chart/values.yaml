# values.generated.md describes every key, and values.schema.json refuses any other.

paused: false
watchNamespace: ''
logLevel: info

image:
  # No image is published. Build and push your own, and name their registry here.
  registry: localhost/muster
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  install: true

userRoles: true
disruptionBudgets: true
flowSchema: false

pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

trainingOperator:
  enabled: true
  kinds: [TFJob, PyTorchJob, XGBoostJob, PaddleJob, JAXJob, MPIJob, MXJob]
  deploymentPerKind: false
  gangScheduler: ''
  mpiJobVersion: v1
  mpiPaused: inherit
  mpiGangScheduler: null
  mpiClusterDomain: null
  jobDefaults: {}
  namespaceDefaults: true
  restartWrapper:
    enabled: true
    image: ''
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 1Gi }
  image: ''
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []

trainJobOperator:
  enabled: false
  runtimes:
    install:
      - torch-distributed
      - jax-distributed
      - xgboost-distributed
      - deepspeed-distributed
      - mlx-distributed
      - torchtune-llama3.2-1b
      - torchtune-llama3.2-3b
      - torchtune-qwen2.5-1.5b
    images: {}
    annotations: {}
  jobSetCrd: false
  sdkNamespace: ''
  jobDefaults: {}
  namespaceDefaults: true
  restartWrapper:
    enabled: true
    image: ''
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 1Gi }
  image: ''
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []

rssOperator:
  enabled: true
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  image: ''
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []

webhookServer:
  enabled: true
  validateJobs: true
  allowedCallers: []
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  image: ''
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []

monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}
