"""An all-reduce with whichever MPI the image has. Rank n contributes 10^n, so each digit of the sum is one rank."""

import os
import socket
import sys
from ctypes import CDLL, RTLD_GLOBAL, byref, c_char, c_int, create_string_buffer

if os.path.exists(f"{sys.prefix}/lib/libmpi.so.40"):
    mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
    WORLD, INT, SUM = (byref(c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int", "op_sum"))
else:
    # MPICH and Intel MPI share a binary interface, in which handles are these integers.
    mpi = CDLL("libmpi.so.12", RTLD_GLOBAL)
    WORLD, INT, SUM = 0x44000000, 0x4C000405, 0x58000003
rank, size, total, version = c_int(), c_int(), c_int(), create_string_buffer(8192)

mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, byref(rank))
mpi.MPI_Comm_size(WORLD, byref(size))
mpi.MPI_Get_library_version(version, byref(c_int()))
if rank.value == 1 and "FAIL" in sys.argv:
    raise ValueError("the loss is not a number")
if "KILL" in sys.argv:
    os.write(1, f"process {rank.value} is in attempt {os.environ['MUSTER_ATTEMPT']}\n".encode())
    if rank.value == 1 and os.environ["MUSTER_ATTEMPT"] == "1":
        os.kill(os.getpid(), 9)
mpi.MPI_Allreduce(byref(c_int(10**rank.value)), byref(total), 1, INT, SUM, WORLD)
# One write, so that the ranks' lines cannot mix.
os.write(
    1,
    f"library {version.value.decode().splitlines()[0]}\n"
    f"rank {rank.value} of {size.value} on {socket.gethostname()} as {os.getuid()}: sum {total.value}\n".encode(),
)
mpi.MPI_Finalize()
