# mpirun starts one rank in each worker over SSH, with the hostfile and the keys that the operator provides.
# The image is there for its Open MPI, OpenSSH and Python. The cluster must serve MPIJob v2beta1: see ../mpi.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mpi-ssh-script
data:
  allreduce.py: |
    import socket
    from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_int

    mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
    WORLD, INT, SUM = (
        byref(c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int", "op_sum")
    )
    rank, size, total = c_int(), c_int(), c_int()

    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_rank(WORLD, byref(rank))
    mpi.MPI_Comm_size(WORLD, byref(size))
    mpi.MPI_Allreduce(byref(c_int(10**rank.value)), byref(total), 1, INT, SUM, WORLD)
    print(f"rank {rank.value} of {size.value} on {socket.gethostname()}: sum {total.value}")
    mpi.MPI_Finalize()
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: allreduce
spec:
  slotsPerWorker: 1
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: mpi
              image: horovod/horovod:0.28.1
              command: [mpirun, --allow-run-as-root, -np, '2', --bind-to, none, python, /script/allreduce.py]
              env:
                - { name: OMPI_MCA_btl, value: 'self,tcp' }
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: mpi
              image: horovod/horovod:0.28.1
              # The keys are in a folder that anyone may write to, which sshd refuses under StrictModes.
              command: [/usr/sbin/sshd, -De, -o, StrictModes=no]
              readinessProbe:
                tcpSocket: { port: 22 }
                periodSeconds: 2
              volumeMounts:
                - { name: script, mountPath: /script }
          volumes:
            - name: script
              configMap: { name: mpi-ssh-script }
