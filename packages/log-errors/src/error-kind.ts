import type { ErrorFinding } from './finding.ts';

/** A message matches a rule if it matches each of the rule's patterns. Separate patterns need no `.*` between them. */
type Rule = readonly RegExp[];

const LOST_CONNECTION =
  /Connection (?:closed|reset|refused|abort)|Broken pipe|Socket closed|Read error|No route to host|timed out|\btimeout\b/i;

const PEER_FAILURE: readonly Rule[] = [
  // Gloo, under PyTorch or JAX
  [/\bgloo(?:\/|::| \w+ failed)/i, LOST_CONNECTION],
  [
    /Connection closed by peer \[|Timed out waiting \d+ms for (?:send|recv)|connectFullMesh failed|monitoredBarrier/,
  ],
  // NCCL
  [
    /Watchdog caught collective operation timeout|ncclRemoteError|remote process exited|NCCL communicator was aborted/,
  ],
  [/NCCL error|ncclSystemError|ncclInternalError/, LOST_CONNECTION],
  [/ProcessGroupNCCL/, /watchdog (?:got stuck|hang)|collective timeout/],
  // PyTorch's store and rendezvous
  [/\bDist(?:Network|Store)Error\b|\bRendezvous(?:Timeout|Connection|Closed)Error\b/],
  [/The client socket has (?:timed out|failed to connect)|Timed out initializing process group|store->get\(/],
  [/Failed to recv, got 0 bytes|Timed out after \d+ seconds waiting for clients/],
  [/^RuntimeError: (?:Socket Timeout|Connection reset by peer|Broken pipe)$/],
  // The coordination service of JAX and TensorFlow, and TensorFlow's collectives
  [/JAX distributed service|coordination[ _]?service|Barrier timed out/i],
  [
    /Error reported from \/job:|stopped sending heartbeats|[Cc]luster check alive failed|Collective has timed out/,
  ],
  [
    /UnavailableError|DeadlineExceededError|AbortedError/,
    /\/job:|Collective|failed to connect to all|Socket closed/,
  ],
  // MPI and Horovod
  [/MPI_ERR_PROC_(?:FAILED|ABORTED)|Horovod has been shut down/],
];

/** PyTorch raises `DistNetworkError` for this too, although no other rank has a part in it. */
const CANNOT_LISTEN = /server socket has failed to (?:listen|bind)|address already in use/i;

const OUT_OF_GPU_MEMORY: readonly Rule[] = [
  [/\b(?:CUDA|HIP|XPU|NPU)(?: error:)? out of memory|Cuda failure (?:2 )?'out of memory'/],
  [/CUBLAS_STATUS_ALLOC_FAILED|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation/],
  [/OOM when allocating tensor/, /device:[GT]PU/],
  [
    /RESOURCE_EXHAUSTED|ResourceExhaustedError/,
    /Out of memory while trying to allocate|Ran out of memory in memory space|Failed to allocate request for|Error allocating device buffer/,
  ],
];

/** The kind of error that a message describes. */
export function kindOf(message: string): ErrorFinding['kind'] {
  const matches = (rule: Rule): boolean => rule.every((pattern) => pattern.test(message));
  // TensorFlow's peers quote the error of the task that failed, so a peer's message can also say "out of memory".
  if (PEER_FAILURE.some(matches) && !CANNOT_LISTEN.test(message)) return 'PeerFailure';
  return OUT_OF_GPU_MEMORY.some(matches) ? 'OutOfGpuMemory' : 'Exception';
}
