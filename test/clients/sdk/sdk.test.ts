import { join } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import {
  installCrds,
  type NodeCluster,
  nodeSupport,
  type Operator,
  startNode,
  startOperator,
} from '@muster/local-cluster';
import { describeUnless } from '../skip.fixture.ts';
import { installSdk, scenario } from './sdk.fixture.ts';

// The first run installs Python, the SDK and PyTorch.
jest.setTimeout(1_200_000);

// `master` is the pod whose logs the SDK reads unless it is told otherwise.
const JOBS = [
  { kind: 'PyTorchJob', replicas: { Master: 1, Worker: 2 }, master: 'master-0' },
  { kind: 'TFJob', replicas: { Chief: 1, Worker: 2 }, master: 'chief-0' },
  { kind: 'XGBoostJob', replicas: { Master: 1, Worker: 2 }, master: 'master-0' },
  { kind: 'PaddleJob', replicas: { Worker: 2 }, master: 'worker-0' },
  { kind: 'JAXJob', replicas: { Worker: 2 }, master: 'worker-0' },
  { kind: 'MPIJob', replicas: { Launcher: 1, Worker: 2 }, master: 'launcher' },
];

const support = nodeSupport();
const whyNoNode = support.supported ? undefined : `${support.reason}. To run them, ${support.remedy}.`;

describeUnless(whyNoNode, "Kubeflow's Python SDK", () => {
  let python: string;
  let node: NodeCluster;
  let operator: Operator;
  const sdk = (name: string, args?: object) => scenario(python, node, name, args);

  beforeAll(async () => {
    python = await installSdk();
    node = await startNode();
    await installCrds(node);
    operator = await startOperator(node);
  });

  afterAll(async () => {
    await operator?.kill();
    await node?.stop();
  });

  test.each(JOBS)(
    'creates a $kind from an object, lists it, waits, reads its logs and deletes it',
    async ({ kind, replicas, master }) => {
      const name = kind.toLowerCase();
      const onHost = join(node.directory, 'gate');
      const gate = { onHost, inPods: await node.share(onHost, { writable: true }) };
      const logsOf = (pod: string) => ({ [`${name}-${pod}`]: `hello from ${name}-${pod}\n` });
      expect(await sdk('from_object', { kind, replicas, gate })).toEqual({
        listed: [name],
        whileRunning: ['created', 'running'],
        pods: [...new Set([master, 'worker-0', 'worker-1'])].map((pod) => `${name}-${pod}`),
        defaultLogs: logsOf(master),
        workerLogs: logsOf('worker-1'),
        atEnd: ['created', 'succeeded'],
        isTimed: true,
        listedAfterDelete: [],
      });
    },
  );

  // Rank n contributes 10^n, so 11 takes both.
  test("runs a training function under torchrun, and follows its logs and the job's events", async () => {
    await node.provideImages(['pytorch/pytorch']);
    expect(await sdk('from_function')).toEqual({
      followed: { 'function-master-0': expect.stringContaining('rank 0 of 2: sum 11') },
      logs: {
        'function-master-0': expect.stringContaining('rank 0 of 2: sum 11'),
        'function-worker-0': expect.stringContaining('rank 1 of 2: sum 11'),
      },
      events: expect.objectContaining({
        'pytorchjob/function': expect.arrayContaining([expect.stringContaining('Created pod')]),
      }),
    });
  });

  test('raises when the job that it waits for fails, and can still read why', async () => {
    expect(await sdk('failure')).toEqual({
      error: expect.stringContaining('PyTorchJob default/failure is Failed'),
      states: ['created', 'failed'],
      message: expect.stringMatching(/failure-master-0.*exit code 3/),
      logs: { 'failure-master-0': 'no data\n' },
    });
  });

  test("resumes a job by writing its model back, which keeps Muster's annotations", async () => {
    expect(await sdk('update')).toEqual({
      held: { state: 'Suspended', pods: [] },
      annotations: expect.objectContaining({ 'muster/restart-scope': 'job' }),
      logs: { 'update-master-0': 'resumed\n' },
    });
  });

  test('is told which field of an invalid job is wrong', async () => {
    expect(await sdk('invalid')).toEqual({
      error: expect.stringMatching(/\(422\).*spec\.pytorchReplicaSpecs.*Master/s),
      listed: [],
    });
  });
});
