import { expect, test } from '@jest/globals';
import { findError } from './find-error.ts';
import { describeError, type LoggedError } from './logged-error.ts';
import { sample, SAMPLE_NAMES } from './samples.fixture.ts';

const SHAPES = 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)';
const SHAPES_ON_RANK_1 = `${SHAPES} (rank 1, /app/torch_train.py:15)`;
const NO_MODULE = "ModuleNotFoundError: No module named 'transformers' (rank 0, /app/import_error.py:1)";
const SEGFAULT = 'Segmentation fault: the process was ended by SIGSEGV';
const KILLED = 'Killed: the process was ended by SIGKILL';
const JAX_FATAL = 'Terminating process because the JAX distributed service detected fatal errors.';

/** For each kind, the samples of that kind and their descriptions. `…` stands for any text. */
const EXPECTED: Record<LoggedError['kind'], Record<string, string>> = {
  Exception: {
    'printed/torchrun-exception': SHAPES_ON_RANK_1,
    'printed/torchrun-record': SHAPES_ON_RANK_1,
    'printed/torchrun-tee': SHAPES_ON_RANK_1,
    'printed/torchrun-peer-as-root-cause': SHAPES_ON_RANK_1,
    'printed/torchrun-every-rank': 'ValueError: loss is nan on rank 0 (rank 0, /app/torch_train.py:31)',
    'printed/torchrun-import-error': NO_MODULE,
    'printed/torchrun-syntax-error': "SyntaxError: expected ':' (rank 0, /app/syntax_error.py:2)",
    'printed/torchrun-dataloader': "KeyError: 'label' (rank 1, /app/torch_train.py:12)",
    'printed/torchrun-dataloader-killed': '… is killed by signal: Killed. (rank 1, /app/torch_train.py:23)',
    'printed/torchrun-multi-line':
      'RuntimeError: … for Linear: size mismatch for weight… (rank 1, /app/torch_train.py:24)',
    'printed/torchrun-cpp-exception': 'std::out_of_range: vector::_M_range_check (rank 1)',
    'printed/spawn-exception': `${SHAPES} (/app/torch_train.py:15)`,
    'printed/deepspeed-exception': SHAPES_ON_RANK_1,
    'printed/mpirun-exception': 'ValueError: the shard is empty (/app/mpi_train.py:8)',
    'printed/mpirun-tagged': 'ValueError: the shard is empty (rank 1, /app/mpi_train.py:8)',
    'printed/mpirun-interleaved': "KeyError: 'lr' (rank 0, /app/plain.py:5)",
    'printed/mpirun5-tagged': NO_MODULE,
    'printed/jax-exception': 'TypeError: dot_general requires … got (3,) and (5,). (/app/jax_train.py:11)',
    'printed/tensorflow-exception': 'ValueError: the shard is empty (/app/tf_train.py:17)',
    'printed/tensorflow-graph':
      'InvalidArgumentError: Graph execution error: Received a label value of 7 … (/app/tf_train.py:18)',
    'printed/tensorflow-function':
      'ValueError: in user code: ValueError: Dimensions must be equal… (/app/tf_function.py:4)',
    'printed/python-chained': 'ValueError: the configuration has no learning rate (/app/plain.py:8)',
    'printed/python-destructor': 'AssertionError (/app/plain.py:27)',
    'printed/python-download': 'urllib.error.URLError: … Connection refused> (/app/plain.py:17)',
    'printed/python-group': "KeyError: 'lr' (/app/plain.py:5)",
    'printed/python-pool': "KeyError: 'lr' (/app/plain.py:5)",
    'printed/python-tqdm': 'ZeroDivisionError: division by zero (/app/plain.py:12)',
    'printed/mpich-launcher-unresolved': '…: unable to get host address for pi-launcher',
    'printed/intel-launcher-unresolved':
      '…: getaddrinfo returned error -3 (Temporary failure in name resolution)',
    'printed/mpirun5-ssh-denied':
      'root@pi-worker-…: Permission denied (publickey,password,keyboard-interactive).',
    'printed/mpirun5-ssh-host-key': 'Host key verification failed.',
    'printed/mpirun5-no-daemon': 'sh: 1: /opt/openmpi/bin/prted: not found',
    'printed/mpirun-no-ssh':
      'The value of the MCA parameter "plm_rsh_agent" was set to a path that could not be found',
    'printed/mpirun5-no-ssh': 'No available launching agents were found.',
    'printed/mpich-no-ssh': '… execvp error on file ssh (No such file or directory)',
    'printed/mpich-ssh-open-key': 'Load key "/root/.ssh/id_rsa": bad permissions',
    'printed/ssh-no-user': 'No user exists for uid 1234',
    'printed/sshd-port': 'Cannot bind any address.',
    'printed/sshd-no-host-keys': 'sshd: no hostkeys available -- exiting.',
    'printed/sshd-no-directory': 'Missing privilege separation directory: /var/empty',
    'assembled/torch-cuda-error':
      'RuntimeError: CUDA error: device-side assert triggered (rank 2, /app/train.py:60)',
  },
  OutOfGpuMemory: {
    'assembled/torch-out-of-memory':
      'torch.OutOfMemoryError: CUDA out of memory. … but unallocated. (rank 3, /app/train.py:58)',
    'assembled/tensorflow-out-of-memory':
      'ResourceExhaustedError: … OOM when allocating … (/app/train.py:12)',
    'assembled/jax-out-of-memory': '… RESOURCE_EXHAUSTED: Out of memory … (/app/train.py:31)',
  },
  PeerFailure: {
    'printed/torchrun-peer':
      'RuntimeError: Connection closed by peer [127.0.0.1]:55442. (rank 0, /app/torch_train.py:35)',
    'printed/torchrun-gloo-timeout':
      'RuntimeError: Timed out waiting 5000ms … (rank 0, /app/torch_train.py:35)',
    'printed/torchrun-store-server-timeout': 'torch.distributed.DistStoreError: … 1/2 clients joined.',
    'printed/torchrun-store-client-timeout': 'torch.distributed.DistNetworkError: … (127.0.0.1, 29500).',
    'printed/mpirun-lost-daemon': 'ORTE has lost communication with a remote daemon on job-worker-0',
    'printed/mpirun-ssh-unresolved': 'ssh: Could not resolve hostname pi-worker-…: Name or service not known',
    'printed/mpirun-ssh-refused': 'ssh: connect to host pi-worker-… port 22: Connection refused',
    'printed/mpirun5-ssh-closed': 'Connection to pi-worker-0.pi.lab.svc closed by remote host.',
    'printed/mpich-ssh-unresolved': 'ssh: Could not resolve hostname pi-worker-…: Name or service not known',
    'printed/mpich-ssh-closed': 'Connection to pi-worker-0.pi.lab.svc closed by remote host.',
    'printed/jax-peer': `${JAX_FATAL} INTERNAL: Shutdown barrier has failed.`,
    'printed/jax-no-coordinator': `${JAX_FATAL} DEADLINE_EXCEEDED: Deadline Exceeded`,
    'printed/jax-peer-of-killed':
      'ValueError: UNKNOWN: Gloo AllGather failed: Connection closed … (/app/jax_train.py:12)',
    'printed/tensorflow-peer':
      'UnavailableError: … Error reported from /job:worker/task:1… (/app/tf_train.py:12)',
    'assembled/nccl-timeout': 'Watchdog caught collective operation timeout: … (rank 0)',
    'assembled/nccl-remote-exit': 'NCCL error: remote process exited … (rank 5)',
  },
  Signal: {
    'printed/torchrun-segfault': `${SEGFAULT} (rank 1)`,
    'printed/torchrun-faulthandler': `${SEGFAULT} (rank 1, /app/torch_train.py:18)`,
    'printed/torchrun-abort': 'Aborted: the process was ended by SIGABRT (rank 1)',
    'printed/torchrun-sigkill': `${KILLED} (rank 1)`,
    'printed/spawn-segfault': SEGFAULT,
    'printed/deepspeed-sigkill': KILLED,
    'printed/mpirun-segfault': `${SEGFAULT} (rank 1)`,
    'printed/mpirun-sigkill': `${KILLED} (rank 1)`,
    'printed/mpirun5-segfault': `${SEGFAULT} (rank 1)`,
    'printed/bash-segfault': SEGFAULT,
  },
  LastLines: {
    'printed/torchrun-exit':
      '… | no shard for this rank, giving up | The process exited with code 3 (rank 1)',
    'printed/torchrun-sigterm': '… step 2 | The process was stopped with SIGTERM',
    'printed/torchrun-restart': 'step 1 | step 2 | step 3',
    'printed/mpirun-exit': '… step 2 | The process exited with code 3 (rank 1)',
    'printed/mpirun-abort': '… step 2 | MPI_Abort was called with error code 7 (rank 1)',
    'printed/mpirun5-abort': 'cannot open the mesh | MPI_Abort was called with error code 7 (rank 1)',
    'printed/mpirun-no-executable':
      '… | mpirun was unable to find the specified executable file: no-such-program',
    'printed/python-caught': 'step 27 loss 0.036 | step 28 loss 0.034 | step 29 loss 0.033',
    'printed/python-thread': 'step 0 loss 1.000 | step 1 loss 0.500 | step 2 loss 0.333',
  },
};

const cases = Object.entries(EXPECTED).flatMap(([kind, samples]) =>
  Object.entries(samples).map(([name, description]) => ({ name, kind, description })),
);

test.each(cases)('$name is $kind', ({ name, kind, description }) => {
  const error = findError(sample(name));
  const pattern = description.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('…', '.*');
  expect(error?.kind).toBe(kind);
  expect(error && describeError(error)).toMatch(new RegExp(`^${pattern}$`));
});

test('every sample has an expected result', () => {
  expect(cases.map(({ name }) => name).sort()).toEqual(SAMPLE_NAMES.toSorted());
});
