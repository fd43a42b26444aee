# mpirun starts one rank in the launcher and one in another node, over SSH.
# The chart's runtime deepspeed-distributed is used for its Open MPI, OpenSSH and Python.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: mpi
spec:
  runtimeRef:
    name: deepspeed-distributed
  trainer:
    numNodes: 2
    env:
      - { name: OMPI_MCA_btl, value: 'self,tcp' }
    command: [mpirun, --bind-to, none, python, -c]
    args:
      - |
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
