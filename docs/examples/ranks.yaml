# Three ranks that only print, for trying a restart in place. See docs/restart-in-place.md.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ranks
  annotations:
    muster/restart-strategy: in-place
spec:
  runPolicy: { backoffLimit: 5 }
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: pytorch
              image: busybox
              command: [sh, -c, 'echo "rank $RANK, attempt $MUSTER_ATTEMPT"; exec sleep 3600']
    Worker: { replicas: 2, template: *template }
