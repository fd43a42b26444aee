# MLX over Open MPI. The launcher runs `mpirun` and trains too, and the other nodes wait for it in sshd.
# Another image must have what this one has: the user mpiuser (1000), and that user's .sshd_config for port 2222.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: mlx-distributed
  labels: { trainer.kubeflow.org/framework: mlx }
spec:
  mlPolicy:
    numNodes: 1
    mpi:
      mpiImplementation: OpenMPI
      numProcPerNode: 1
      runLauncherAsNode: true
      sshAuthMountPath: /home/mpiuser/.ssh
  template:
    spec:
      # sshd never exits, so only the launcher can end the job.
      successPolicy: { operator: All, targetReplicatedJobs: [launcher] }
      network: { publishNotReadyAddresses: true }
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  securityContext: { fsGroup: 1000 }
                  containers:
                    - name: node
                      image: ghcr.io/kubeflow/trainer/mlx-runtime:v2.3.0
                      securityContext: { runAsUser: 1000 }
                      command: [/usr/sbin/sshd, -D, -e, -f, /home/mpiuser/.sshd_config]
                      readinessProbe: { tcpSocket: { port: 2222 }, periodSeconds: 5 }
        - name: launcher
          dependsOn: [{ name: node, status: Ready }]
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: trainer }
            spec:
              template:
                spec:
                  securityContext: { fsGroup: 1000 }
                  containers:
                    - name: node
                      image: ghcr.io/kubeflow/trainer/mlx-runtime:v2.3.0
                      securityContext: { runAsUser: 1000 }
