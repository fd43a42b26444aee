// Situations of the MPIJob v2beta1 `j`, which has two workers. They have the form of those in `../cases.fixture.ts`.

import { condition, container, incident, secondsAgo } from '../objects.fixture.ts';

const LABEL = 'training.kubeflow.org/';
const containers = [{ name: 'pytorch', image: 'train' }];

export function mpiJob(spec = {}, conditions = [condition('Created')], metadata = {}) {
  const template = { spec: { containers } };
  const mpiReplicaSpecs = { Launcher: { template }, Worker: { replicas: 2, template } };
  return {
    apiVersion: 'kubeflow.org/v2beta1',
    kind: 'MPIJob',
    metadata: { name: 'j', ...metadata },
    spec: { mpiReplicaSpecs, ...spec },
    status: { conditions },
  };
}

const labelsOf = (role) => ({
  [`${LABEL}operator-name`]: 'mpi-operator',
  [`${LABEL}job-name`]: 'j',
  [`${LABEL}job-role`]: role,
});

export const worker = (index, status) => ({
  metadata: { name: `j-worker-${index}`, labels: labelsOf('worker') },
  spec: { containers, restartPolicy: 'Never', nodeName: 'good' },
  status,
});

export const launcher = (status, suffix = 'x7k2p', age = 100) => ({
  metadata: {
    name: `j-launcher-${suffix}`,
    labels: labelsOf('launcher'),
    creationTimestamp: secondsAgo(age),
    ownerReferences: [{ kind: 'Job', name: 'j-launcher', uid: 'batch', controller: true }],
  },
  spec: { containers, restartPolicy: 'OnFailure', nodeName: 'good' },
  status,
});

export const running = (status = 'True', age = 600) => ({
  phase: 'Running',
  conditions: [{ type: 'Ready', status, lastTransitionTime: secondsAgo(age) }],
  containerStatuses: [container({ running: {} })],
});
export const READY = [worker(0, running()), worker(1, running())];

export const ended = (exitCode, message, age = 4, reason = 'Error') => ({
  phase: exitCode === 0 ? 'Succeeded' : 'Failed',
  containerStatuses: [container({ terminated: { exitCode, message, reason, finishedAt: secondsAgo(age) } })],
});

const looping = (message) => ({
  phase: 'Running',
  containerStatuses: [
    container(
      { waiting: { reason: 'CrashLoopBackOff' } },
      { restartCount: 3, lastState: { terminated: { exitCode: 255, message, finishedAt: secondsAgo(20) } } },
    ),
  ],
});

const ofLauncher = (text, kind, more = {}) =>
  incident('Error', 'Restart', {
    attempt: 4,
    at: secondsAgo(20),
    scope: 'pod',
    summary: `pod j-launcher-x7k2p failed with exit code 255: ${text}`,
    first: { pod: 'j-launcher-x7k2p', type: 'Launcher', index: 0, exitCode: 255 },
    error: { kind, text, pod: 'j-launcher-x7k2p' },
    others: undefined,
    signature: 'abc',
    repeats: 4,
    ...more,
  });

/** A launcher whose container has failed four times with this line. */
const failsWith = (text, workers = READY, kind = 'PeerFailure') => ({
  pods: [launcher(looping(text)), ...workers],
  record: { history: [ofLauncher(text, kind, { inPlace: true })] },
});

const UNRESOLVED = 'ssh: Could not resolve hostname j-worker-1.j.n.svc: Name or service not known';
const REFUSED = 'ssh: connect to host j-worker-1.j.n.svc port 22: Connection refused';
const DENIED = 'mpiuser@j-worker-1.j.n.svc: Permission denied (publickey,password).';
const NO_SSHD =
  'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: exec: "/usr/sbin/sshd": stat /usr/sbin/sshd: no such file or directory: unknown';
const WAITS = mpiJob({ launcherCreationPolicy: 'WaitForWorkersReady' });
const beside = (status) => [READY[0], worker(1, status)];
const CREATING = {
  phase: 'Pending',
  containerStatuses: [container({ waiting: { reason: 'ContainerCreating' } })],
};
const NO_IMAGE = {
  phase: 'Pending',
  containerStatuses: [container({ waiting: { reason: 'ErrImagePull' } })],
};
const OUT_OF_RETRIES = mpiJob({}, [
  condition(
    'Failed',
    'MPIJob n/j failed because it has reached its backoff limit of 6.',
    'BackoffLimitExceeded',
  ),
]);
const LIMIT = { action: 'Fail', limit: 'it has reached its backoff limit of 6' };
const refusal = (message, age = 5) => [
  { reason: 'FailedCreate', message, lastTimestamp: secondsAgo(age), metadata: {} },
];

export const MPI_CASES = [
  {
    cause: 'Healthy',
    when: 'the launcher runs after two of its pods have failed',
    object: mpiJob({ runPolicy: { managedBy: 'kubeflow.org/mpi-operator' } }),
    pods: [launcher(running()), launcher(ended(1), 'bbbbb', 300), launcher(ended(1), 'zzzzz', 200), ...READY],
    says: '3 of 3 replicas running',
  },
  {
    cause: 'WaitingForWorkers',
    when: "a worker's probe fails",
    object: WAITS,
    pods: beside(running('False')),
    events: [['Unhealthy', 'Readiness probe failed: dial tcp :22: connection refused', 'j-worker-1']],
    says: /1 of 2 workers ready[^]*WaitForWorkersReady[^]*Readiness probe failed/,
  },
  {
    cause: 'WaitingForWorkers',
    when: 'whole-job restarts hold the launcher back',
    object: mpiJob({}, undefined, { annotations: { 'muster/restart-scope': 'job' } }),
    pods: beside(CREATING),
    says: 'recovery settings',
  },
  {
    cause: 'ImagePull',
    when: 'the launcher waits for a worker that has no image',
    object: WAITS,
    pods: beside(NO_IMAGE),
    says: 'The launcher is created only once every worker is ready',
  },
  {
    cause: 'WaitingForWorkers',
    when: 'the launcher keeps failing while a worker starts',
    ...failsWith(UNRESOLVED, beside(CREATING)),
    says: /used 3 of its 6 retries[^]*launcherCreationPolicy: WaitForWorkersReady/,
    not: 'will not help',
  },
  {
    cause: 'BackingOff',
    when: 'the worker has started since',
    ...failsWith(UNRESOLVED, beside(running('True', 10))),
    says: 'They are all ready now',
  },
  {
    cause: 'Healthy',
    when: 'the launcher has then reached it',
    ...failsWith(UNRESOLVED),
    pods: [launcher(running()), ...beside(running('True', 10))],
    says: 'healthy',
  },
  {
    cause: 'SshFailure',
    when: 'a ready worker has no name',
    ...failsWith(UNRESOLVED),
    says: '--cluster-domain',
  },
  { cause: 'SshFailure', when: 'a ready worker refuses', ...failsWith(REFUSED), says: '/usr/sbin/sshd -De' },
  {
    cause: 'SshFailure',
    when: 'the login is denied',
    ...failsWith(DENIED, READY, 'Exception'),
    says: /mounted at \/root\/.ssh[^]*StrictModes no/,
  },
  {
    cause: 'SshFailure',
    when: 'the host key is unknown',
    ...failsWith('Host key verification failed.', READY, 'Exception'),
    says: 'StrictHostKeyChecking no',
  },
  {
    cause: 'CrashLoop',
    when: 'the login that is denied is that of a Git server',
    ...failsWith('git@git.example: Permission denied (publickey).', READY, 'Exception'),
    says: 'git.example',
    not: 'sshAuthMountPath',
  },
  {
    cause: 'SshFailure',
    when: 'mpirun hangs after ssh has given up',
    pods: [launcher(running()), ...READY],
    logTails: {
      total: 1,
      read: [{ pod: 'j-launcher-x7k2p', lines: [{ at: secondsAgo(150), text: REFUSED }] }],
    },
    says: 'has not exited',
  },
  {
    cause: 'SshFailure',
    when: 'mpirun hangs after it tried a worker too early',
    pods: [launcher(running()), ...beside(running('True', 140))],
    logTails: {
      total: 1,
      read: [{ pod: 'j-launcher-x7k2p', lines: [{ at: secondsAgo(150), text: REFUSED }] }],
    },
    says: /muster restart[^]*WaitForWorkersReady/,
    not: 'Nothing listens',
  },
  {
    cause: 'SshFailure',
    when: "a worker's command has ended",
    ...failsWith(UNRESOLVED, beside(ended(0))),
    says: 'j-worker-1: exited with code 0',
  },
  {
    cause: 'ReplicaFailed',
    when: "the workers' image has no sshd",
    ...failsWith(UNRESOLVED, beside(ended(128, NO_SSHD, 4, 'StartError'))),
    says: /^j-worker-1[^]*openssh-server/,
  },
  {
    cause: 'ReplicaFailed',
    when: 'the launcher has not noticed a failed worker',
    pods: [launcher(running()), ...beside(ended(1))],
    record: {
      history: [incident('Error', 'RestartFree', { inPlace: true, tolerated: true, others: undefined })],
    },
    says: /The launcher still runs[^]*It went on[^]*kubectl muster restart -n n mpijob\/j/,
  },
  {
    cause: 'BackingOff',
    when: 'the Job has yet to replace its second pod',
    pods: [launcher(ended(1, 'ValueError: no data')), launcher(ended(1), 'zzzzz', 200), ...READY],
    says: /replaces it in about 16s.*no data[^]*used 2 of its 6/,
  },
  {
    cause: 'QuotaExceeded',
    when: "a quota refuses the launcher's pod",
    pods: READY,
    launcherEvents: refusal(
      'Error creating: pods "j-launcher-x7k2p" is forbidden: exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2',
    ),
    says: 'for Job j-launcher',
  },
  {
    cause: 'CreationRefused',
    when: "Pod Security refuses the launcher's pod",
    pods: READY,
    launcherEvents: refusal(
      'Error creating: pods "j-launcher-x7k2p" is forbidden: violates PodSecurity "baseline:latest": privileged',
    ),
    says: /securityContext.*The Job controller keeps trying[^]*muster restart/,
  },
  {
    cause: 'BackingOff',
    when: 'a refusal is older than the last pod',
    pods: [launcher(ended(1)), ...READY],
    launcherEvents: refusal('exceeded quota: q', 200),
    says: 'replaces it',
  },
  {
    cause: 'Evicted',
    when: 'a worker was evicted',
    object: mpiJob({}, [condition('Failed', 'It failed.', 'MPIJobEvicted')]),
    pods: [],
    record: { history: [incident('Evicted')] },
    says: 'RestartFree',
  },
  {
    cause: 'BackoffLimitExceeded',
    when: 'the launcher used its last retry for a deleted worker',
    object: OUT_OF_RETRIES,
    pods: READY,
    record: {
      history: [{ ...incident('Deleted'), ...LIMIT, summary: 'pod j-worker-0 was deleted while it ran' }],
    },
    says: /restart-scope: job.*A deleted pod then uses no retry/s,
    not: 'failure-rules',
  },
  {
    cause: 'BackoffLimitExceeded',
    when: 'the launcher never reached a worker',
    object: OUT_OF_RETRIES,
    pods: READY,
    record: { history: [ofLauncher(UNRESOLVED, 'PeerFailure', LIMIT)] },
    says: /the default is 6[^]*WaitForWorkersReady/,
    not: 'retries would not',
  },
  {
    cause: 'BackoffLimitExceeded',
    when: 'a worker had no sshd',
    object: OUT_OF_RETRIES,
    pods: beside(ended(128, NO_SSHD, 300, 'StartError')),
    record: { history: [ofLauncher(UNRESOLVED, 'PeerFailure', LIMIT)] },
    says: 'openssh-server',
    not: '--cluster-domain',
  },
].map((situation) => ({ object: mpiJob(), ...situation }));
