import {
  atBarrier,
  awaitingMaster,
  condition,
  container,
  exited,
  hang,
  incident,
  inPlaceJob,
  repeat,
  series,
  tails,
  job,
  LONG_AGO,
  crashLooping,
  pod,
  RUNNING,
  service,
  unschedulable,
  waiting,
  withWorker,
  wrappedPods,
} from './objects.fixture.ts';

// One situation for each cause, as literal objects. Tests pass them to `diagnose`, and store them in an API server.
// `events` are [reason, message, pod?]; `record` is given the job's uid; `says` must appear in the answer.
// A case with `logTails` needs a kubelet, so it is not stored.

const failedJob = (message = 'It failed.', reason = undefined) =>
  job({ conditions: [condition('Failed', message, reason)] });
const suspendedJob = (metadata = {}) => job({ metadata, runPolicy: { suspend: true } });
const ended = (cause, reason) => ({
  cause,
  when: `the record says ${reason}`,
  object: failedJob(),
  record: { history: [incident(reason)] },
  says: 'j-worker-1, on node gpu-7, exit code 137',
});
const onWorker = (cause, when, status, says, more = {}) => ({
  cause,
  when,
  pods: withWorker(status),
  says,
  ...more,
});
const shuffle = (cause, when, status, says) => ({ cause, when, object: service(status), says });
const drain = (more) => ({
  drains: [
    {
      pod: 's-1',
      cause: 'Upgrade',
      step: 'Emptying',
      since: '2999-01-01T00:00:00Z',
      waitingFor: 'a quiet period',
      ...more,
    },
  ],
});
const waitingFor = (cause, wait, says, more = {}) => ({
  cause,
  when: `its status says "${wait}"`,
  object: job({ conditions: [condition('Running', `It is running. Waiting: ${wait}`)] }),
  pods: withWorker(RUNNING).slice(0, 2),
  says,
  ...more,
});
const GPUS = (nodes) =>
  `0/${nodes} nodes are available: ${nodes} Insufficient nvidia.com/gpu. preemption: not helpful.`;
const disrupted = (cause, when, reason, message, says, why = '') => ({
  cause,
  when,
  object: job({ conditions: [condition('Failed')], restartPolicy: 'Never' }),
  record: {
    history: [
      incident(reason, 'Fail', {
        summary: `pod j-worker-1 on node gpu-7 ${why || 'failed'}`,
        first: { pod: 'j-worker-1', type: 'Worker', index: 1, node: 'gpu-7', message },
      }),
    ],
  },
  says,
});
const STEPS = series(900, (n) => `step ${n}`);
const CREATING = waiting('ContainerCreating');

export const CASES = [
  onWorker('Healthy', 'all run', RUNNING, '3 of 3 replicas running'),
  onWorker('Healthy', 'it has recovered', RUNNING, 'First to fail: j-worker-1', {
    record: { history: [incident('Error', 'Restart', { recoveredAt: LONG_AGO })] },
  }),
  onWorker('Healthy', 'the record is damaged', RUNNING, 'annotation is damaged', { record: { history: 7 } }),
  onWorker('Healthy', 'old warnings remain', RUNNING, 'healthy', {
    events: [
      ['FailedCreatePod', 'exceeded quota: q'],
      ['FailedMount', 'no', 'j-worker-1'],
    ],
  }),
  waitingFor('WriteRefused', 'Could not update PyTorchJob j: denied by policy.', 'denied by policy'),
  waitingFor(
    'WriteRefused',
    'Could not update PyTorchJob j: metadata.annotations: Too long.',
    'large annotation',
  ),
  waitingFor(
    'CreationRefused',
    'Could not create pod j-worker-1: volume "data" not found.',
    '"data" not found',
  ),
  waitingFor(
    'StuckTerminating',
    'Pod p is still terminating after its grace period: it has the finalizers a/b.',
    'a/b',
  ),
  waitingFor('BackingOff', 'Pod j-worker-1 keeps failing.', 'gpu-7', {
    record: { history: [incident('Error', 'Restart')] },
  }),
  waitingFor('Waiting', "The operator's watches have not shown its last writes.", "operator's log"),
  {
    cause: 'WriteRefused',
    when: 'it has no status because that is refused',
    object: job({ conditions: [] }),
    events: [['FailedUpdateStatus', 'Could not update the status of PyTorchJob j: denied by policy']],
    says: 'denied by policy',
  },
  {
    cause: 'WriteRefused',
    when: 'it has no status because its restored record is refused',
    object: job({ conditions: [] }),
    events: [['FailedUpdate', 'Could not update PyTorchJob j: denied by policy']],
    says: 'denied by policy',
  },
  onWorker('Starting', 'a container is being made', CREATING, '2 of 3'),
  {
    cause: 'Succeeded',
    when: 'it says so',
    object: job({ conditions: [condition('Succeeded')] }),
    says: 'succeeded',
  },
  {
    cause: 'Deleting',
    when: 'a finalizer holds it',
    object: job({ metadata: { finalizers: ['example.com/hold'] } }),
    isDeleted: true,
    says: 'example.com/hold',
  },
  { cause: 'Suspended', when: 'no queue has it', object: suspendedJob(), says: 'kubectl muster resume' },
  {
    cause: 'Queued',
    when: 'Kueue has no room',
    object: suspendedJob({ labels: { 'kueue.x-k8s.io/queue-name': 'team' } }),
    workload: {
      spec: { queueName: 'team' },
      status: {
        conditions: [{ type: 'QuotaReserved', status: 'False', message: 'insufficient unused quota' }],
      },
    },
    says: 'queue team: insufficient unused quota',
  },
  {
    cause: 'Queued',
    when: 'its Workload is deactivated',
    object: suspendedJob(),
    workload: { spec: { queueName: 'team', active: false } },
    says: '{"spec":{"active":true}}',
  },
  {
    cause: 'Queued',
    when: 'its queue does not exist',
    object: suspendedJob(),
    workload: {
      status: { conditions: [{ type: 'QuotaReserved', status: 'False', reason: 'Inadmissible' }] },
    },
    says: 'Kueue cannot admit it',
  },
  {
    cause: 'Queued',
    when: 'an admission check is open',
    object: suspendedJob(),
    workload: {
      status: {
        conditions: [{ type: 'QuotaReserved', status: 'True' }],
        admissionChecks: [{ name: 'capacity', state: 'Pending' }],
      },
    },
    says: 'the admission check capacity is Pending',
  },
  {
    cause: 'ManagedElsewhere',
    when: 'MultiKueue has it',
    object: job({ runPolicy: { managedBy: 'kueue.x-k8s.io/multikueue' } }),
    says: 'multikueue',
  },
  {
    cause: 'WaitingForGang',
    when: 'its group is pending',
    podGroup: { spec: { minMember: 3, queue: 'q' }, status: { phase: 'Pending' } },
    says: '3 pods at once, in queue q',
  },
  {
    cause: 'WaitingForGang',
    when: 'Volcano ignores its group',
    object: job({
      conditions: [
        condition(
          'Created',
          'It is created. Waiting: Volcano has not looked at PodGroup j: queue q does not exist.',
        ),
      ],
    }),
    podGroup: { spec: { minMember: 3, queue: 'q' } },
    says: 'queue q does not exist',
  },
  {
    cause: 'QuotaExceeded',
    when: 'a pod is refused',
    events: [['FailedCreatePod', 'forbidden: exceeded quota: gpus, requested: pods=1']],
    says: 'The quota gpus',
  },
  {
    cause: 'CreationRefused',
    when: 'admission refuses a pod',
    events: [['FailedCreatePod', 'violates PodSecurity']],
    says: 'PodSecurity',
  },
  {
    cause: 'NameTaken',
    when: 'another object has the name',
    holder: { ...pod('master-0', RUNNING), metadata: { name: 'j-master-0' } },
    says: 'Pod j-master-0, which was made by someone else',
  },
  {
    cause: 'InvalidSpec',
    when: 'the operator rejected it',
    object: failedJob('replicas: must be 1', 'PyTorchJobFailedValidation'),
    says: 'must be 1',
  },
  {
    cause: 'NoOperator',
    when: 'the Lease has expired',
    lease: { holderIdentity: 'a', leaseDurationSeconds: 15, renewTime: '2020-01-01T00:00:00.000000Z' },
    says: 'was last renewed',
  },
  {
    cause: 'Unschedulable',
    when: 'GPUs are short',
    pods: [pod('master-0', RUNNING), unschedulable('worker-0', GPUS(8)), unschedulable('worker-1', GPUS(9))],
    says: '2 workers: insufficient nvidia.com/gpu',
  },
  onWorker(
    'ImagePull',
    'the image is not there',
    waiting('ImagePullBackOff', 'not found'),
    'cannot pull image train',
  ),
  {
    cause: 'MissingVolume',
    when: 'the claim is not there',
    pods: [unschedulable('master-0', '0/1 nodes are available: persistentvolumeclaim "data" not found.')],
    says: 'PersistentVolumeClaim data does not exist',
  },
  onWorker('MissingConfigMap', 'a mount fails', CREATING, 'ConfigMap conf does not exist', {
    events: [
      ['FailedMount', 'MountVolume.SetUp failed for volume "v" : configmap "conf" not found', 'j-worker-1'],
    ],
  }),
  onWorker(
    'MissingSecret',
    'a variable needs it',
    waiting('CreateContainerConfigError', 'secret "token" not found'),
    'Secret token does not exist',
  ),
  onWorker(
    'CannotStart',
    'the runtime refuses',
    waiting('CreateContainerError', 'no command specified'),
    'no command specified',
  ),
  {
    cause: 'WaitingForMaster',
    when: 'the master is only slow',
    pods: awaitingMaster(CREATING),
    says: 'j-master-0 is Pending',
  },
  {
    cause: 'CrashLoop',
    when: 'workers wait for a master that crashes',
    pods: awaitingMaster(crashLooping({ exitCode: 3 })),
    says: 'j-master-0: container pytorch keeps exiting with code 3',
  },
  onWorker(
    'OutOfMemory',
    'it is restarted in place',
    crashLooping({ exitCode: 137, reason: 'OOMKilled' }),
    'limit 1Gi',
  ),
  onWorker(
    'Evicted',
    'the node ran short',
    { phase: 'Failed', reason: 'Evicted', message: 'low on memory' },
    'low on memory',
  ),
  onWorker(
    'PodRejected',
    'the kubelet has no room for a pod',
    {
      phase: 'Failed',
      reason: 'OutOfcpu',
      message: "Pod was rejected: Node didn't have enough resource: cpu",
    },
    'nodeName',
    { object: job({ spec: { nodeName: 'good' } }) },
  ),
  {
    cause: 'PodRejected',
    when: 'only the record tells of the rejection',
    object: failedJob(),
    record: {
      history: [
        incident('Error', 'Fail', {
          first: {
            pod: 'j-worker-1',
            type: 'Worker',
            index: 1,
            node: 'gpu-7',
            message: 'Pod was rejected: Allocate failed',
          },
        }),
      ],
    },
    says: 'device plugins of node gpu-7',
  },
  onWorker(
    'Preempted',
    'the scheduler made room',
    {
      ...RUNNING,
      conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' }],
    },
    'preempted',
  ),
  {
    cause: 'NodeLost',
    when: 'a node is unreachable',
    pods: withWorker({ ...RUNNING, conditions: [{ type: 'Ready', status: 'False' }] }, { nodeName: 'lost' }),
    node: { metadata: { name: 'lost' }, status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } },
    events: [['NodeNotReady', 'Node is not ready', 'j-worker-1']],
    says: 'node lost is not responding',
  },
  {
    cause: 'SidecarRunning',
    when: "the master's work is done",
    pods: [
      pod(
        'master-0',
        {
          phase: 'Running',
          containerStatuses: [
            container({ terminated: { exitCode: 0 } }),
            container({ running: {} }, { name: 'proxy' }),
          ],
        },
        { containers: ['pytorch', 'proxy'].map((name) => ({ name, image: 'train' })) },
      ),
      ...withWorker(RUNNING).slice(1),
    ],
    says: 'muster/finish-on: main-container',
  },
  {
    cause: 'BackingOff',
    when: 'the delay is not over',
    record: { restarting: true, notBefore: '2999-01-01T00:00:00Z', history: [incident('Error', 'Restart')] },
    says: 'First to fail: j-worker-1',
  },
  {
    cause: 'Restarting',
    when: 'the old pods are terminating',
    record: { restarting: true, history: [incident('Error', 'Restart')] },
    says: '2 other replicas failed after it',
  },
  ended('ReplicaFailed', 'Error'),
  ended('OutOfMemory', 'OOMKilled'),
  ended('Evicted', 'Evicted'),
  ended('Preempted', 'Preempted'),
  ended('PodDeleted', 'Deleted'),
  ended('NodeLost', 'NodeLost'),
  ended('Stalled', 'Stalled'),
  ended('StartupDeadline', 'StartupDeadline'),
  {
    cause: 'ReplicaFailed',
    when: 'only the pods give a cause',
    object: failedJob(),
    pods: [pod('master-0', exited(1, '2020-01-01T00:00:09Z')), pod('worker-1', exited(7, LONG_AGO))],
    says: 'j-worker-1 was the first',
  },
  {
    cause: 'BackoffLimitExceeded',
    when: 'retries ran out',
    object: failedJob('It failed because it has reached its backoff limit of 2.'),
    record: { history: [incident('OOMKilled')] },
    says: 'resources.limits.memory',
  },
  {
    cause: 'DeadlineExceeded',
    when: 'time ran out while pending',
    object: failedJob('It failed because it was active for longer than its deadline of 5 s.'),
    pods: [unschedulable('master-0', GPUS(2))],
    says: 'insufficient nvidia.com/gpu',
  },
  {
    cause: 'Failed',
    when: 'neither record nor pods remain',
    object: failedJob('It went wrong.'),
    says: 'It went wrong.',
  },
  {
    cause: 'RepeatedFailure',
    when: 'the fourth attempt waits for its master',
    pods: awaitingMaster(CREATING),
    record: { history: [repeat(1), repeat(2), repeat(3)] },
    says: 'the same error 3 times in a row, so retrying will not help: ModuleNotFoundError',
  },
  {
    cause: 'KeepsFailing',
    when: 'every attempt hangs',
    pods: withWorker(RUNNING),
    record: { history: [hang(1, 4300), hang(2, 2450), hang(3, 600)] },
    says: 'It has stalled 3 times',
  },
  {
    cause: 'RepeatedFailure',
    when: 'the limit has ended the job',
    object: failedJob(
      'It failed because 3 attempts in a row ended with the same error: pod j-worker-1 failed.',
    ),
    record: {
      history: [repeat(3, { action: 'Fail', limit: '3 attempts in a row ended with the same error' })],
    },
    says: 'Fix the error at /app/train.py:3',
  },
  {
    cause: 'BackoffLimitExceeded',
    when: 'both attempts had the same error',
    object: failedJob('It failed because it has reached its backoff limit of 1.'),
    record: { history: [repeat(1), repeat(2, { action: 'Fail' })] },
    says: 'more retries would not have helped',
  },
  {
    cause: 'ReplicaFailed',
    when: 'nothing is left of the log',
    object: failedJob(),
    record: {
      history: [
        repeat(1, { action: 'Fail', summary: 'it failed', error: undefined, logProblem: 'timed out' }),
      ],
    },
    says: 'terminationMessagePolicy',
  },
  onWorker(
    'NoProgress',
    'only a heartbeat is written',
    RUNNING,
    'j-worker-0, j-worker-1 last reported progress',
    {
      logTails: tails([...STEPS, ...series(1, () => 'heartbeat')], STEPS),
    },
  ),
  onWorker('Healthy', 'all have long been silent', RUNNING, 'none has written a line for 15m', {
    logTails: tails(STEPS, STEPS),
  }),
  waitingFor(
    'Stalled',
    'It seems to be stalled: no replica has written to its log for 20 s.',
    'muster exec',
    {
      pods: withWorker(RUNNING),
    },
  ),
  onWorker('Starting', 'the token volume fails once', CREATING, 'usually passes', {
    events: [
      [
        'FailedMount',
        'MountVolume.SetUp failed for volume "kube-api-access-x" : configmap "kube-root-ca.crt" not found',
        'j-worker-1',
      ],
    ],
  }),
  {
    cause: 'WaitingForMaster',
    when: 'the master runs',
    pods: awaitingMaster(RUNNING),
    says: 'DNS',
  },
  onWorker(
    'ImagePull',
    'the registry refuses',
    waiting('ErrImagePull', '401 Unauthorized'),
    'imagePullSecrets',
  ),
  {
    cause: 'Unschedulable',
    when: 'no node matches',
    pods: [
      unschedulable(
        'master-0',
        "0/2 nodes are available: 2 node(s) didn't match Pod's node affinity/selector.",
      ),
    ].map((each) => ({ ...each, spec: { ...each.spec, nodeSelector: { gpu: 'h100' } } })),
    says: 'Loosen the nodeSelector',
  },
  disrupted(
    'Evicted',
    'a drain ends a job that never restarts',
    'Evicted',
    'Eviction API: evicting',
    'muster/restart-scope: job would have saved the job',
    'was deleted while it ran (EvictionByEvictionAPI: Eviction API: evicting)',
  ),
  disrupted(
    'Evicted',
    'its node ran short',
    'Evicted',
    'The node was low on resource: ephemeral-storage.',
    'really uses',
  ),
  disrupted(
    'Evicted',
    'its node shut down',
    'Evicted',
    'Pod was terminated in response to imminent node shutdown.',
    'was shut down',
  ),
  disrupted(
    'Evicted',
    'it wrote too much',
    'StorageLimitExceeded',
    'Usage of EmptyDir volume "t" exceeds the limit "1Mi".',
    'sizeLimit',
  ),
  disrupted(
    'StartupDeadline',
    'its image is wrong',
    'StartupDeadline',
    'ErrImagePull: not found',
    'name and tag',
  ),
  shuffle('Healthy', 'a shuffle service is ready', {}, 'healthy'),
  shuffle(
    'ServiceNotReady',
    'servers are starting',
    { reason: 'Waiting for 1 server.' },
    'Waiting for 1 server',
  ),
  ...[
    ['QuotaExceeded', 'The StatefulSet has not created pod s-0. It last reported: exceeded quota: small.'],
    ['CreationRefused', 'Deployment c-0 cannot get its pod: violates PodSecurity.'],
    ['WriteRefused', 'Could not update RemoteShuffleService j: denied.'],
    ['StuckTerminating', 'Pod s-0 is still terminating after its grace period: it has the finalizers a/b.'],
    ['BackingOff', 'ConfigMap conf keeps being changed back.'],
    ['ServiceProblem', 'ConfigMap conf does not exist.'],
  ].map(([cause, wait]) =>
    shuffle(
      cause,
      "Uniffle's CRD keeps only a shuffle service's reason",
      { reason: `It is Running. Waiting: ${wait}` },
      wait,
    ),
  ),
  {
    ...shuffle('WriteRefused', "a shuffle service's first status is refused", {}, 'denied'),
    object: { ...service(), status: undefined },
    events: [['FailedUpdateStatus', 'Could not update the status of RemoteShuffleService j: denied']],
  },
  ...['s-1 waits for coordinator c: it refuses connections.', 's-1: Excluding'].map((says) => ({
    ...shuffle(
      'DrainBlocked',
      "Uniffle's CRD has pruned the drains",
      { reason: 'The drain of s-1 waits for coordinator c: it refuses connections. 2 more to drain.' },
      says,
    ),
    record: {
      drains: [
        {
          pod: 's-1',
          uid: 'u',
          key: '',
          cause: 'Upgrade',
          step: 'Excluding',
          startedAt: Date.UTC(2030, 0),
          ids: [],
          toNewest: true,
        },
      ],
    },
  })),
  {
    cause: 'WaitingAtBarrier',
    when: 'a rank ignores the signal to stop',
    ...atBarrier('pod j-master-0 on node good has not stopped attempt 1'),
    says: 'kubectl delete pod',
  },
  {
    cause: 'Healthy',
    when: 'its crashes are of attempts before a restart in place',
    object: inPlaceJob(),
    pods: wrappedPods(
      { attempt: 4 },
      {
        phase: 'Running',
        containerStatuses: [
          container({ running: {} }, { restartCount: 3, lastState: { terminated: { exitCode: 1 } } }),
        ],
      },
      3,
    ),
    says: '3 of 3 replicas running',
  },
  {
    cause: 'ImagePull',
    when: "the restart wrapper's image is missing",
    object: inPlaceJob(),
    pods: wrappedPods(
      { attempt: 1 },
      {
        phase: 'Pending',
        initContainerStatuses: [
          container({ waiting: { reason: 'ErrImagePull' } }, { name: 'muster-wrapper' }),
        ],
      },
    ),
    says: 'trainingOperator.restartWrapper.image',
  },
  shuffle('Draining', 'a drain makes progress', drain({}), 'a quiet period'),
  shuffle(
    'DrainBlocked',
    'applications remain',
    drain({ applications: 2, waitingFor: '2 applications to finish' }),
    's-1 waits for 2 applications',
  ),
  shuffle(
    'ServiceProblem',
    'its ConfigMap is missing',
    {
      reason: 'ConfigMap conf does not exist.',
      conditions: [
        {
          type: 'Ready',
          status: 'False',
          reason: 'ConfigMapMissing',
          message: '',
          lastTransitionTime: LONG_AGO,
        },
      ],
    },
    'ConfigMap conf does not exist',
  ),
].map((each) => ({ object: job(), pods: [], events: [], ...each }));
