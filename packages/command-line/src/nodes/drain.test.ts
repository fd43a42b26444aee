import { expect, test } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import {
  MPIJobV2beta1,
  PyTorchJob,
  RemoteShuffleService,
  SERVER_CONTAINER,
  SERVER_LABEL,
} from '@muster/crd-schema';
import { Jobs, Pods } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { frameworks, mpiV2beta1, trainingJobControllers } from '@muster/training-job-controller';
import { workloadOf } from '../cluster/workload.ts';
import { renderLine } from '../terminal/line.ts';
import { jobDrainEffect } from './job-drain.ts';
import { nodeLines } from './lines.ts';
import { shuffleDrainEffect } from './shuffle-drain.ts';

const [controller] = trainingJobControllers(frameworks.filter(({ kind }) => kind.kind === 'PyTorchJob'));

/** Runs a job with one pod on each of `nodes`, the master's first, and forecasts the drain of node `a`. */
function drain(
  nodes: string,
  { restartPolicy = 'OnFailure', annotations = {}, spec = {}, change = () => {} } = {},
) {
  const sandbox = new Sandbox(controller);
  const role = (replicas) => ({
    replicas,
    restartPolicy,
    template: { spec: { containers: [{ name: 'pytorch', image: 'i', command: ['train'] }] } },
  });
  const pytorchReplicaSpecs = {
    Master: role(1),
    ...(nodes.length > 1 && { Worker: role(nodes.length - 1) }),
  };
  sandbox.put(PyTorchJob, { metadata: { name: 'j', annotations }, spec: { pytorchReplicaSpecs, ...spec } });
  sandbox.settle();
  sandbox
    .names(Pods)
    .forEach((name, at) =>
      sandbox.edit(Pods, name, { spec: { nodeName: nodes[at] }, status: { phase: 'Running' } }),
    );
  sandbox.settle();
  change(sandbox);
  return jobDrainEffect(
    workloadOf(PyTorchJob, sandbox.get(PyTorchJob, 'j')),
    sandbox.list(Pods),
    'a',
    sandbox.now,
  );
}

test.each([
  ['ba', 'It restarts as a whole, in place: its healthy pods on other nodes are kept.'],
  ['aa', 'It restarts as a whole.'],
])('a job that restarts in place, on the nodes %s, is told whether it keeps pods', (nodes, detail) => {
  expect(drain(nodes, { annotations: { 'muster/restart-strategy': 'in-place' } })).toMatchObject({
    outcome: 'RestartJob',
    detail: expect.stringContaining(detail),
  });
});

test.each([
  ['bbba', 'GoOn'],
  ['bbaa', 'ReplacePods'],
  ['abbb', 'ReplacePods'],
])('an elastic job that needs two workers, on the nodes %s, gets %s', (nodes, outcome) => {
  expect(drain(nodes, { spec: { elasticPolicy: { minReplicas: 2, maxReplicas: 3 } } }).outcome).toBe(outcome);
});

test('a job is not taken to fail because the copy has no Nodes', () => {
  const annotations = {
    'muster/lost-node-grace': '1s',
    'muster/restart-scope': 'job',
    'muster/stall-timeout': '1s',
  };
  expect(drain('ba', { annotations }).outcome).toBe('RestartJob');
});

test('a default that the job started with decides too', () => {
  const change = (sandbox) => {
    const record = JSON.parse(sandbox.get(PyTorchJob, 'j').metadata.annotations['muster/record']);
    const defaults = { namespace: { 'muster/restart-scope': 'job' } };
    sandbox.edit(PyTorchJob, 'j', {
      metadata: { annotations: { 'muster/record': JSON.stringify({ ...record, revision: 99, defaults }) } },
    });
  };
  expect(drain('ba', { change }).outcome).toBe('RestartJob');
});

test.each([
  [
    'None',
    'has succeeded',
    (sandbox) => sandbox.edit(Pods, 'j-worker-0', { status: { phase: 'Succeeded' } }),
  ],
  [
    'None',
    'outlives its job',
    (sandbox) => sandbox.edit(Pods, 'j-master-0', { status: { phase: 'Succeeded' } }),
  ],
  [
    'Unknown',
    'is of a job with a damaged record',
    (sandbox) => sandbox.edit(PyTorchJob, 'j', { metadata: { annotations: { 'muster/record': '{' } } }),
  ],
])('the outcome is %s for a pod that %s', (outcome, _, change) => {
  expect(drain('ba', { restartPolicy: 'Never', change }).outcome).toBe(outcome);
});

test("the command that saves a job keeps the job's own rules", () => {
  const annotations = { 'muster/failure-rules': '[{action: Fail, exitCodes: [1, 3-5]}]' };
  const effect = drain('a', { restartPolicy: 'Never', annotations });
  const node = { name: 'a', failedJobs: [], failures: 0, incidents: [], drain: [effect] };
  expect(nodeLines(node, { now: 0, width: 40 }).map((line) => renderLine(line))).toContain(
    `  To save it kubectl annotate -n default pytorchjob/j --overwrite muster/failure-rules='[{"action":"RestartFree","reasons":["Disrupted"]},{"action":"Fail","exitCodes":[1,"3-5"]}]'`,
  );
});

test.each([
  ['WaitForEmpty', { running: {} }, {}],
  ['LoseData', { running: {} }, { 'muster/force-delete': 'true' }],
  ['ReplacePods', { waiting: {} }, {}],
])(
  'the outcome is %s for a shuffle server that is %j and has the annotations %j',
  async (outcome, state, annotations) => {
    const metadata = { namespace: 'lab', uid: 'u', resourceVersion: '1' };
    const labels = { [SERVER_LABEL]: 'true', app: 'rss-shuffle-server-s' };
    const pod = {
      metadata: {
        ...metadata,
        uid: 'p',
        name: 'rss-shuffle-server-s-0',
        labels,
        annotations: { ...annotations, 'uniffle.apache.org/rss-name': 's' },
      },
      spec: { nodeName: 'a', containers: [] },
      status: { phase: 'Running', containerStatuses: [{ name: SERVER_CONTAINER, state }] },
    };
    const service = workloadOf(RemoteShuffleService, { metadata: { ...metadata, name: 's' } });
    expect((await shuffleDrainEffect(service, [pod], 'a', new ManualClock())).outcome).toBe(outcome);
  },
);

/** Runs an MPIJob v2beta1 with its launcher on node `a` and its worker on `b`, and forecasts the drain of one. */
function drainMpiJob(node: string, runPolicy = {}) {
  const sandbox = new Sandbox(trainingJobControllers([mpiV2beta1])[0]);
  const template = { spec: { containers: [{ name: 'mpi', image: 'i' }] } };
  const mpiReplicaSpecs = { Launcher: { template }, Worker: { replicas: 1, template } };
  sandbox.put(MPIJobV2beta1, { metadata: { name: 'j' }, spec: { mpiReplicaSpecs, runPolicy } });
  sandbox.settle();
  const { metadata, spec } = sandbox.get(Jobs, 'j-launcher');
  const ownerReferences = [controllerReference({ ...metadata, apiVersion: 'batch/v1', kind: 'Job' })];
  const status = { phase: 'Running' };
  sandbox.put(Pods, {
    metadata: { ...spec.template.metadata, name: 'j-launcher-x7k2p', ownerReferences },
    spec: { ...spec.template.spec, nodeName: 'a' },
    status,
  });
  sandbox.edit(Pods, 'j-worker-0', { spec: { nodeName: 'b' }, status });
  sandbox.settle();
  const pods = sandbox.names(Pods).map((name) => sandbox.get(Pods, name));
  return jobDrainEffect(workloadOf(MPIJobV2beta1, sandbox.get(MPIJobV2beta1, 'j')), pods, node, sandbox.now);
}

test.each([
  ['a', {}, { outcome: 'ReplacePods', retriesUsed: 1, detail: expect.stringContaining('leaves 5 of 6') }],
  ['a', { backoffLimit: 0 }, { outcome: 'Fail', savedBy: { outcome: 'ReplacePods' } }],
  [
    'b',
    {},
    { outcome: 'ReplacePods', retriesUsed: 0, detail: expect.stringContaining('its launcher then fails') },
  ],
])('forecasts the drain of node %s for an MPIJob v2beta1 with %j', (node, runPolicy, effect) => {
  expect(drainMpiJob(node, runPolicy)).toMatchObject(effect);
});
