import { describe, expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { ApiError, Namespaces } from '@muster/kube-client';
import { jax, mpi, paddle, pytorch, tensorflow } from '../frameworks/all.ts';
import { trainingJobControllers } from '../controller.ts';
import { annotate, fail } from '../recovery/recovery.fixture.ts';
import { RuntimeEnv } from '../runtime-env.fixture.ts';
import { manifest, START, TestEnv } from '../test-env.fixture.ts';
import { namespaceDefaultsController, namespaces } from './namespaces.ts';

const HOUR = 3_600_000;
const prefixed = (values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`muster/${key}`, value]));
const namespace = (defaults, name = 'n') => ({ metadata: { name, annotations: prefixed(defaults) } });
const options = (installation = {}) => ({
  jobDefaults: prefixed(installation),
  readsNamespaceDefaults: true,
});

function job({ framework = jax, replicas = { Worker: 2 }, spec = {}, installation, ofNamespace = {} }) {
  const env = new TestEnv(framework, replicas, spec, options(installation));
  env.framework = framework;
  return ofNamespace ? env.put('namespaces', namespace(ofNamespace)) : env;
}

/** Another operator process takes over the same cluster, with these defaults for the installation. */
function upgrade(env, installation) {
  const [next] = trainingJobControllers([env.framework], options(installation));
  const sandbox = new Sandbox(next, { namespace: 'n', now: env.now });
  for (const { resource } of [next.owners, ...next.watches])
    for (const object of env.sandbox.list(resource)) sandbox.put(resource, object);
  return Object.assign(env, { controller: next, sandbox });
}

function later(env, ms) {
  env.now += ms;
  return env.settle();
}
const succeed = (env) => env.setPod('worker-0', 'Succeeded').setPod('worker-1', 'Succeeded').settle();
const retrying = { Worker: { replicas: 2, restartPolicy: 'ExitCode' } };

describe('the order of precedence', () => {
  const secondsUntilFailure = (env) => (env.settle().runAll().plan().requeueAt - START) / 1000;
  const installation = { 'active-deadline': '1h' };

  test("the job's own field comes first, then the namespace, then the installation", () => {
    const ofNamespace = { 'active-deadline': '10m' };
    const spec = { runPolicy: { activeDeadlineSeconds: 5 } };
    expect(secondsUntilFailure(job({ installation }))).toBe(3600);
    expect(secondsUntilFailure(job({ installation, ofNamespace }))).toBe(600);
    expect(secondsUntilFailure(job({ installation, ofNamespace, spec }))).toBe(5);
  });

  test("`off` on a namespace turns off the installation's default", () => {
    const env = job({ installation, ofNamespace: { 'active-deadline': 'off' } });
    expect(later(env.settle().runAll(), 2 * HOUR).state.type).toBe('Running');
  });

  test("a bad default on a namespace counts as absent, and spoils none of the namespace's others", () => {
    const env = job({
      installation,
      ofNamespace: { 'active-deadline': '30min', 'backoff-limit': '3', typo: 'x' },
    });
    expect(secondsUntilFailure(env)).toBe(3600);
    expect(env.record.defaults.namespace).toEqual({ 'muster/backoff-limit': '3' });
    expect(env.sandbox.events.filter(({ type }) => type === 'Warning')).toEqual([]);
  });

  test("an MPIJob's own spec.cleanPodPolicy counts as set", () => {
    const ofNamespace = { 'clean-pod-policy': 'All' };
    const replicas = { Launcher: 1, Worker: 1 };
    const env = job({ framework: mpi, replicas, spec: { cleanPodPolicy: 'None' }, ofNamespace });
    env.settle().runAll().runAll().setPod('launcher', 'Succeeded').settle();
    expect([env.state.type, env.names().length]).toEqual(['Succeeded', 2]);
  });
});

test('defaults limit retries, clean up pods and delete the job, and the spec is never written', () => {
  const ofNamespace = { 'backoff-limit': '1', 'clean-pod-policy': 'All', 'ttl-after-finished': '1h' };
  const env = job({ replicas: retrying, ofNamespace });
  const spec = structuredClone(env.job.spec);
  expect(fail(env.settle().runAll(), 'worker-0', { code: 137 }).settle().runAll().state.type).toBe('Running');
  fail(later(env, 120_000), 'worker-0', { code: 137 }).settle();
  expect([env.state.message, env.names()]).toEqual([expect.stringContaining('backoff limit of 1'), []]);
  expect(env.sandbox.get(env.controller.owners.resource, 'j').spec).toEqual(spec);
  expect([later(env, HOUR - 1000).isDeleted, later(env, 1000).isDeleted]).toEqual([false, true]);
});

test('a default time to live also deletes a job that was refused as invalid', () => {
  const env = annotate(job({ ofNamespace: { 'ttl-after-finished': '1h' } }), { 'stall-timeout': 'soon' });
  expect([env.settle().state.type, later(env, HOUR).isDeleted]).toEqual(['Failed', true]);
});

describe('a job keeps the defaults that it started with', () => {
  const tight = { 'active-deadline': '1s', 'startup-deadline': '1s', 'stall-timeout': '1s' };

  test.each([
    ['running', (env) => env.runAll()],
    ['still starting', (env) => env],
  ])('when tighter ones are set while it is %s', (_, reach) => {
    for (const installation of [{}, { 'startup-deadline': '24h' }]) {
      const env = reach(job({ installation }).settle());
      const pods = env.all('pods');
      later(upgrade(env.put('namespaces', namespace(tight)), tight), HOUR);
      expect([env.all('pods').length, env.record.incidents, env.plan().polls]).toEqual([
        pods.length,
        undefined,
        [],
      ]);
      expect(env.conditions).not.toContain('Failed');
    }
  });

  test('when they are removed, and across a suspension', () => {
    const env = job({ ofNamespace: { 'ttl-after-finished': '1h' } })
      .settle()
      .runAll();
    env.put('namespaces', namespace({}));
    for (const suspend of [true, false]) {
      env.job.spec.runPolicy = { suspend };
      env.settle();
    }
    expect(later(succeed(env), HOUR).isDeleted).toBe(true);
  });

  test('which for a job that is created suspended are those of its first resume', () => {
    const env = job({
      spec: { runPolicy: { suspend: true } },
      ofNamespace: { 'backoff-limit': '1' },
    }).settle();
    expect(env.record).toEqual({});
    env.put('namespaces', namespace({ 'backoff-limit': '2' })).job.spec.runPolicy.suspend = false;
    expect(env.settle().record.defaults).toEqual({ namespace: { 'muster/backoff-limit': '2' } });
  });
});

describe('a job that another operator started', () => {
  const everything = { 'ttl-after-finished': '1s', 'clean-pod-policy': 'All', 'active-deadline': '1s' };
  function withoutRecord(env, installation) {
    delete env.job.metadata.annotations;
    env.plan();
    return upgrade(env.put('namespaces', namespace(everything)), installation);
  }

  test.each([
    ['with a record', (env) => upgrade(env.put('namespaces', namespace(everything)), everything)],
    ['without one', (env) => withoutRecord(env, everything)],
  ])('and finished, %s, is neither deleted nor written to by a later default', (_, setDefaults) => {
    const env = setDefaults(succeed(job({}).settle().runAll()));
    env.now += 1000 * HOUR;
    expect([env.reconcile(), env.isDeleted, env.names().length]).toEqual([0, false, 2]);
  });

  test("keeps the installation's annotations, and gets no other default", () => {
    const env = withoutRecord(job({}).settle().runAll(), { ...everything, 'restart-scope': 'job' });
    expect([later(env, HOUR).state.type, env.record.defaults]).toEqual([
      'Running',
      { installation: { 'muster/restart-scope': 'job' } },
    ]);
  });
});

describe('a default restart scope', () => {
  const ofNamespace = { 'restart-scope': 'job' };
  const survivors = (env) => {
    const before = env.settle().runAll().pod('worker-1').metadata.uid;
    env.terminate('worker-0').settle().finishDeletions().settle();
    return env.pod('worker-1')?.metadata.uid === before;
  };
  const elasticPolicy = { minReplicas: 1, maxReplicas: 3 };
  const replicas = { Worker: { replicas: 3, restartPolicy: 'OnFailure' } };

  test.each([
    [pytorch.kind.kind, pytorch, { elasticPolicy }],
    [paddle.kind.kind, paddle, { elasticPolicy }],
    [tensorflow.kind.kind, tensorflow, { enableDynamicWorker: true }],
  ])('spares an elastic %s, unless the job asks for it itself', (_, framework, spec) => {
    expect(survivors(job({ framework, replicas, ofNamespace }))).toBe(false);
    expect(survivors(job({ framework, replicas, spec, ofNamespace }))).toBe(true);
    expect(survivors(job({ framework, replicas, spec, installation: ofNamespace }))).toBe(true);
    expect(survivors(annotate(job({ framework, replicas, spec }), ofNamespace))).toBe(false);
  });
});

test('a default startup deadline spares an elastic job that trains on fewer workers than it asks for', () => {
  const stateOf = (spec) => {
    const env = job({
      framework: pytorch,
      replicas: { Worker: 3 },
      spec,
      ofNamespace: { 'startup-deadline': '30m' },
    });
    return later(env.settle().setPod('worker-0', 'Running').setPod('worker-1', 'Running').settle(), HOUR)
      .state.type;
  };
  expect([stateOf({}), stateOf({ elasticPolicy: { minReplicas: 2, maxReplicas: 3 } })]).toEqual([
    'Failed',
    'Running',
  ]);
});

describe('when its Namespace cannot be read', () => {
  const unread = () => {
    const env = job({ ofNamespace: null, installation: { 'backoff-limit': '6' } });
    env.job.metadata.creationTimestamp = timestamp(START);
    return env;
  };

  test('a new job waits for the watch to show it', () => {
    const env = unread();
    expect([env.reconcile(), env.plan().requeueAt]).toEqual([0, START + 10_000]);
    env.put('namespaces', namespace({ 'backoff-limit': '1' })).settle();
    expect([env.names().length, env.record.defaults.namespace]).toEqual([2, { 'muster/backoff-limit': '1' }]);
  });

  test('a job of any age waits for the first list', () => {
    const env = unread();
    env.sandbox.setWatchState(namespaces, { kind: 'syncing' });
    expect([later(env, 60_000).names(), env.record]).toEqual([[], {}]);
  });

  test("a failing watch stops no job: it starts with the installation's defaults, and a warning", () => {
    const env = unread();
    env.sandbox.setWatchState(namespaces, { kind: 'failing', problem: 'forbidden' });
    expect([env.settle().names().length, env.record.defaults]).toEqual([
      2,
      { installation: { 'muster/backoff-limit': '6' } },
    ]);
    expect(env.events('NamespaceUnreadable')).toMatchObject([
      { message: expect.stringContaining('forbidden') },
    ]);
  });
});

describe('while the record is refused', () => {
  const denied = new ApiError(403, 'Forbidden', 'denied by policy');
  async function refused(installation) {
    const env = new RuntimeEnv(jax, manifest(jax, { Worker: 2 }), { jobDefaults: prefixed(installation) });
    env.refuse(/^patch JAXJob/, denied);
    await env.after(60);
    return env;
  }

  test('a job with no default to lose starts, and is scaled up', async () => {
    const env = await refused({});
    env.editJob({ spec: { jaxReplicaSpecs: { Worker: { replicas: 3 } } } });
    await env.after(60);
    expect(env.pods).toHaveLength(3);
  });

  test('it is also suspended and resumed', async () => {
    const env = await refused({});
    const podsWhen = async (suspend) => {
      env.editJob({ spec: { runPolicy: { suspend } } });
      await env.after(60);
      return env.pods.length;
    };
    expect([await podsWhen(true), await podsWhen(false)]).toEqual([0, 2]);
  });

  test('a job that would lose one waits, and says why', async () => {
    const env = await refused({ 'backoff-limit': '6' });
    expect([env.pods, env.job.status.startTime, env.state.message]).toEqual([
      [],
      undefined,
      expect.stringContaining('Could not update'),
    ]);
    env.allow();
    await env.after(600);
    expect([env.pods.length, env.job.metadata.annotations['muster/record']]).toEqual([
      2,
      expect.stringContaining('backoff-limit'),
    ]);
  });
});

test('each bad default is reported on its Namespace', () => {
  const sandbox = new Sandbox(namespaceDefaultsController());
  sandbox.put(
    Namespaces,
    namespace({ 'stall-timeout': '30min', 'backoff-limit': '6', 'restart-requested': 'x' }),
  );
  expect(sandbox.plan('n').events.map(({ reason, message }) => `${reason} ${message}`)).toEqual([
    expect.stringMatching(/^InvalidJobDefault .*muster\/restart-requested.* is not a known annotation/),
    expect.stringMatching(
      /^InvalidJobDefault .*muster\/stall-timeout.*such as 90s, 15m or 1h30m, not "30min"/,
    ),
  ]);
});
