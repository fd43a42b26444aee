// Literal objects for the cases. The job is the PyTorchJob `j`, with a master and two workers.

export const LONG_AGO = '2020-01-01T00:00:00Z';
const LABEL = 'training.kubeflow.org/';
const containers = [{ name: 'pytorch', image: 'train', resources: { limits: { memory: '1Gi' } } }];

export const condition = (type, message = '', reason = `PyTorchJob${type}`) => ({
  type,
  status: 'True',
  reason,
  message,
});

export function job({
  metadata = {},
  runPolicy = {},
  workers = 2,
  conditions = [condition('Created')],
  restartPolicy = undefined,
  spec = {},
} = {}) {
  const role = (replicas) => ({ replicas, restartPolicy, template: { spec: { containers, ...spec } } });
  return {
    apiVersion: 'kubeflow.org/v1',
    kind: 'PyTorchJob',
    metadata: { name: 'j', ...metadata },
    spec: { runPolicy, pytorchReplicaSpecs: { Master: role(1), Worker: role(workers) } },
    status: { conditions },
  };
}

export function service(status) {
  const role = { image: 'uniffle', xmxSize: '1g', configDir: '/conf' };
  const shuffleServer = { ...role, replicas: 1, upgradeStrategy: { type: 'FullUpgrade' } };
  return {
    apiVersion: 'uniffle.apache.org/v1alpha1',
    kind: 'RemoteShuffleService',
    metadata: { name: 'j' },
    spec: { configMapName: 'conf', coordinator: role, shuffleServer },
    status: { phase: 'Running', ...status },
  };
}

export function pod(replica, status, spec = {}) {
  const [type] = replica.split('-');
  const labels = {
    [`${LABEL}operator-name`]: 'pytorchjob-controller',
    [`${LABEL}job-name`]: 'j',
    [`${LABEL}replica-type`]: type,
    ...(type === 'master' && { [`${LABEL}job-role`]: 'master' }),
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `j-${replica}`, labels },
    spec: { containers, restartPolicy: 'OnFailure', nodeName: 'good', ...spec },
    status,
  };
}

export const container = (state, more = {}) => ({
  name: 'pytorch',
  image: 'train',
  imageID: '',
  ready: false,
  restartCount: 0,
  state,
  ...more,
});
export const RUNNING = { phase: 'Running', containerStatuses: [container({ running: {} })] };

export const waiting = (reason, message) => ({
  phase: 'Pending',
  containerStatuses: [container({ waiting: { reason, message } })],
});

export const exited = (exitCode, finishedAt, reason = 'Error') => ({
  phase: 'Failed',
  containerStatuses: [container({ terminated: { exitCode, finishedAt, reason } })],
});

export const crashLooping = (terminated) => ({
  phase: 'Running',
  containerStatuses: [
    container({ waiting: { reason: 'CrashLoopBackOff' } }, { restartCount: 4, lastState: { terminated } }),
  ],
});

export const unschedulable = (replica, message) =>
  pod(
    replica,
    {
      phase: 'Pending',
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
    },
    { nodeName: undefined },
  );

/** All three pods. The master and the first worker run, and the last worker has this status. */
export const withWorker = (status, spec = {}) => [
  pod('master-0', RUNNING),
  pod('worker-0', RUNNING),
  pod('worker-1', status, spec),
];

export const awaitingMaster = (masterStatus) => [
  pod('master-0', masterStatus),
  ...['worker-0', 'worker-1'].map((name) =>
    pod(
      name,
      { phase: 'Pending', initContainerStatuses: [container({ running: {} }, { name: 'init-pytorch' })] },
      { initContainers: [{ name: 'init-pytorch', image: 'alpine' }] },
    ),
  ),
];

export const incident = (reason, action = 'Fail', more = {}) => ({
  attempt: 1,
  at: LONG_AGO,
  action,
  scope: 'job',
  reason,
  summary: 'pod j-worker-1 ended',
  first: {
    pod: 'j-worker-1',
    type: 'Worker',
    index: 1,
    node: 'gpu-7',
    exitCode: 137,
    message: 'last\x1b[2J words',
  },
  others: { count: 2, pods: ['j-master-0', 'j-worker-0'] },
  ...more,
});

export const IMPORT_ERROR = {
  kind: 'Exception',
  text: 'ModuleNotFoundError: No module named transformers',
  pod: 'j-worker-1',
  rank: 2,
  file: '/app/train.py',
  line: 3,
};

/** The incident of an attempt that ended as all those before it did. */
export const repeat = (attempt, more = {}) =>
  incident('Error', 'Restart', {
    attempt,
    summary: `pod j-worker-1 on node gpu-7 failed with exit code 1: ${IMPORT_ERROR.text} (rank 2, /app/train.py:3)`,
    first: { pod: 'j-worker-1', type: 'Worker', index: 1, node: 'gpu-7', container: 'pytorch', exitCode: 1 },
    error: IMPORT_ERROR,
    signature: 'abc',
    ...(attempt > 1 && { repeats: attempt }),
    ...more,
  });

export const NOW = '2030-01-01T00:00:00Z';
export const secondsAgo = (seconds) => new Date(Date.parse(NOW) - seconds * 1000).toISOString();

/** An attempt that hung, and ended that many seconds ago. The next one ran 10 s later. */
export const hang = (attempt, seconds, more = {}) =>
  incident('Stalled', 'Restart', {
    attempt,
    at: secondsAgo(seconds),
    recoveredAt: secondsAgo(seconds - 10),
    summary: 'no replica has written to its log for 1800 s',
    first: undefined,
    ...more,
  });

/** The logs of the three pods, each as [seconds ago, text, isRedrawn?] for each line. */
export const tails = (master, worker, lastWorker = worker) => ({
  total: 3,
  read: Object.entries({ 'j-master-0': master, 'j-worker-0': worker, 'j-worker-1': lastWorker }).map(
    ([name, lines]) => ({
      pod: name,
      isWhole: true,
      lines: lines.map(([seconds, text, isRedrawn = false]) => ({
        at: secondsAgo(seconds),
        text,
        isRedrawn,
      })),
    }),
  ),
});

/** Three lines, 5 s apart, of which the last is this old. */
export const series = (seconds, textOf) => [1, 2, 3].map((n) => [seconds + 15 - 5 * n, textOf(n)]);

export const IN_PLACE = { 'muster/restart-strategy': 'in-place' };

/** A pod with the restart wrapper. `earlier` of its crashes belong to earlier attempts. */
export function wrapped(replica, status, instruction, earlier = 0) {
  const volumeMounts = [{ name: 'muster-wrapper', mountPath: '/.muster/wrapper' }];
  const { metadata, ...rest } = pod(replica, status, {
    initContainers: [{ name: 'muster-wrapper', image: 'localhost/muster/restart-wrapper:0.1.0' }],
    containers: [{ ...containers[0], command: ['restart-wrapper', 'run', '--', 'train'], volumeMounts }],
    volumes: [{ name: 'muster-wrapper', emptyDir: {} }],
  });
  const annotations = {
    'muster/wrapper-instruction': JSON.stringify(instruction),
    'muster/earlier-crashes': `${earlier}`,
  };
  return { ...rest, metadata: { ...metadata, annotations } };
}

/** All three pods with this instruction. The master and the first worker run, and the last worker has this status. */
export const wrappedPods = (instruction, status = RUNNING, earlier = 0) => [
  wrapped('master-0', RUNNING, instruction),
  wrapped('worker-0', RUNNING, instruction),
  wrapped('worker-1', status, instruction, earlier),
];

export const inPlaceJob = (conditions = [condition('Running')]) =>
  job({
    metadata: { annotations: IN_PLACE },
    conditions,
    spec: { containers: [{ ...containers[0], command: ['train'] }] },
  });

/** A restart in place of which the status says that it waits, if `because` is given. */
export const atBarrier = (because, status = RUNNING) => ({
  object: inPlaceJob([
    condition(
      'Restarting',
      `It restarts.${because ? ` Waiting: The next attempt waits, because ${because}.` : ''}`,
    ),
  ]),
  record: { restarting: true, incidents: 1, history: [repeat(1, { keepsPods: true })] },
  pods: wrappedPods({ attempt: 1, stop: true, graceSeconds: 30 }, status),
});
