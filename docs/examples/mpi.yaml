# mpirun starts one rank in each worker, through the hostfile and kubexec.sh that the operator provides.
# The image is there for its Open MPI and Python. See ../mpi.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mpi-script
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
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: mpi
spec:
  slotsPerWorker: 1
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
              volumeMounts:
                - { name: script, mountPath: /script }
          volumes:
            - name: script
              configMap: { name: mpi-script }
