import { describe, expect, jest, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { type Checked, healthOf } from './argo.fixture.ts';
import { TestEnv, WORK_NAMESPACE } from './env.fixture.ts';

jest.setTimeout(1_200_000);

const RUNTIMES = {
  images: { torch: 'busybox' },
  annotations: { 'torch-distributed': { 'muster/restart-scope': 'job' } },
};
const VALUES = {
  trainingOperator: { kinds: ['PyTorchJob'], replicas: 1 },
  rssOperator: { enabled: false },
  trainJobOperator: { enabled: true, replicas: 1, jobSetCrd: true, runtimes: RUNTIMES },
  webhookServer: { replicas: 1 },
};

const object = (kind: string, name: string, spec: object, annotations = {}) => ({
  apiVersion: 'trainer.kubeflow.org/v1alpha1',
  kind,
  metadata: { name, namespace: WORK_NAMESPACE, annotations },
  spec,
});
const job = (name: string, trainer: object, annotations?: object) =>
  object('TrainJob', name, { runtimeRef: { name: 'torch-distributed' }, trainer }, annotations);

function step(name: string, label: string | undefined, container: string, script: string) {
  const containers = [{ name: container, image: 'busybox', command: ['sh', '-c', script] }];
  const labels = label ? { 'trainer.kubeflow.org/trainjob-ancestor-step': label } : {};
  return {
    name,
    template: {
      metadata: { labels },
      spec: { template: { spec: { terminationGracePeriodSeconds: 1, containers } } },
    },
  };
}

describe.each([
  { scope: 'cluster-wide', runtime: 'node', values: VALUES },
  { scope: 'in one namespace', runtime: 'deno', values: { ...VALUES, watchNamespace: WORK_NAMESPACE } },
] as const)('TrainJob $scope, on $runtime', ({ runtime, values }) => {
  const env = new TestEnv(runtime, values);

  test('after one helm install, the webhook refuses a job that sets a reserved variable', async () => {
    await env.install();
    const bad = job('bad', { env: [{ name: 'PET_NNODES', value: '9' }] });
    await eventually('the webhook to answer', () =>
      expect(env.create(bad, '--dry-run=server')).rejects.toThrow(/denied the request.*PET_NNODES/s),
    );
  });

  test.each(['recreate', 'in-place'])(
    "a job on the chart's runtime restarts as a whole, by %s, and completes",
    async (strategy) => {
      const script = `echo "rank $PET_NODE_RANK of $PET_NNODES, attempt $MUSTER_ATTEMPT"; [ "$MUSTER_ATTEMPT" = 2 ] && exit
      trap exit TERM; until [ -e /dev/shm/crash ]; do sleep 0.2; done; echo "KeyError: lr"; exit 3`;
      await env.create(
        job(
          strategy,
          { numNodes: 2, command: ['sh', '-c', script] },
          { 'muster/restart-strategy': strategy },
        ),
      );
      await env.wait(`trainjob/${strategy}`, 'jsonpath={.status.jobsStatus[0].ready}=1');
      await env.kubectl('exec', `${strategy}-node-0-1`, '--', 'touch', '/dev/shm/crash');
      await env.wait(`trainjob/${strategy}`, 'condition=Complete');
      for (const rank of [0, 1])
        expect(await env.kubectl('logs', `${strategy}-node-0-${rank}`)).toContain(
          `rank ${rank} of 2, attempt 2`,
        );
      expect((await healthOf(await env.get<Checked>(`trainjob/${strategy}`))).status).toBe('Healthy');
    },
  );

  test('an MPI job gets its keys, its host file and its claim', async () => {
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    };
    const launcher = step(
      'launcher',
      'trainer',
      'node',
      'cat /etc/mpi/hostfile && test -s /root/.ssh/id_rsa',
    );
    const node = step('node', undefined, 'node', 'sleep 3600');
    // A claim must be mounted by some container. No volume can be provisioned here, so that one's pod stays pending.
    const reader = step('reader', undefined, 'reader', 'true');
    Object.assign(reader.template.spec.template.spec.containers[0] ?? {}, {
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    });
    const spec = {
      successPolicy: { operator: 'All', targetReplicatedJobs: ['launcher'] },
      volumeClaimPolicies: [{ templates: [claim] }],
      replicatedJobs: [node, launcher, reader],
    };
    await env.create(object('TrainingRuntime', 'mpi', { mlPolicy: { mpi: {} }, template: { spec } }));
    await env.create(object('TrainJob', 'mpi', { runtimeRef: { kind: 'TrainingRuntime', name: 'mpi' } }));
    await env.wait('trainjob/mpi', 'condition=Complete');
    expect(await env.kubectl('logs', 'mpi-launcher-0-0')).toBe('mpi-node-0-0.mpi slots=1\n');
    expect(await env.kubectl('get', 'pvc', '--output=name')).toBe('persistentvolumeclaim/data-mpi\n');
  });

  test('no request was forbidden', async () => {
    expect(await env.fromEachPod('/log')).not.toMatch(/forbidden|NotCapable/i);
    const { requests } = env;
    expect(new Set(requests.map(({ user }) => user.username)).size).toBe(3);
    const refused = requests.filter(
      ({ annotations }) => annotations?.['authorization.k8s.io/decision'] === 'forbid',
    );
    expect(refused.map(({ user, verb, requestURI }) => `${user.username} ${verb} ${requestURI}`)).toEqual([]);
  });
});
