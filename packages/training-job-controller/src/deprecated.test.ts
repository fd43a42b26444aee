import { expect, test } from '@jest/globals';
import { JAXJob } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { companionSource, defineFramework, jax, mpi, perJob, pytorch, trainingRules } from './index.ts';
import { annotated } from './recovery/recovery.fixture.ts';
import { started, TestEnv } from './test-env.fixture.ts';

const total = perJob((job) => job.total);
const oldSpellings = {
  lead: () => 'Worker',
  env: ({ job }) => ({ TOTAL: total(job) }),
  endless: ['Worker'],
  shapePod: (spec) => ({ ...spec, hostNetwork: true }),
  habits: { announcesRunning: true },
  succeedsEarly: (_, census) => census.member('Worker', 0)?.state === 'succeeded',
  companions: [
    {
      source: companionSource(ConfigMaps, ({ data }) => ({ content: { data } })),
      lifetime: 'run',
      name: () => 'problems',
      wanted: (_, { census }) => ({
        content: { data: { reasons: census.members.flatMap(({ pod }) => pod.trouble?.reason ?? []).join() } },
      }),
    },
  ],
};

test.each([
  ['defineFramework', defineFramework(JAXJob, oldSpellings)],
  ['an object literal', { kind: JAXJob, ...oldSpellings }],
])('a framework that is made by %s with the deprecated names works as before', (_, framework) => {
  const env = annotated(framework, { Worker: 2 }, { 'success-policy': 'all-replicas' }).runAll();
  env.setPod('worker-1', 'Running', { reason: 'Slow' }).settle();
  expect([
    env.variables('worker-0'),
    env.pod('worker-0').spec.hostNetwork,
    env.events('JAXJobRunning').length,
    env.get('configmaps', 'problems').data,
    env.setPod('worker-0', 'Succeeded').settle().state.type,
  ]).toEqual([['TOTAL=2'], true, 1, { reasons: 'Slow' }, 'Succeeded']);
  expect(trainingRules([framework]).flatMap(({ resources }) => resources)).toContain('configmaps');
});

test.each(['shapePod', 'mutatePodSpec'])(
  'a built-in framework can be read and overridden by the name %s',
  (name) => {
    const extended = {
      ...pytorch,
      [name]: (spec, replica) => ({ ...pytorch[name](spec, replica), hostNetwork: true }),
    };
    expect(started(extended, { Master: 1, Worker: 1 }).pod('worker-0').spec).toMatchObject({
      hostNetwork: true,
      initContainers: [{ name: 'init-pytorch' }],
    });
  },
);

test.each(['companions', 'childResources'])(
  'a copy of a built-in framework can be extended by the name %s',
  (name) => {
    const tuned = { ...mpi, env: () => ({}) };
    const extended = { ...tuned, [name]: [...(tuned[name] ?? []), ...oldSpellings.companions] };
    expect(trainingRules([extended]).flatMap(({ resources }) => resources)).toContain('roles');
    expect(started(extended, { Launcher: 1, Worker: 1 }).names('configmaps')).toEqual([
      'j-config',
      'problems',
    ]);
  },
);

test("a copy's shapePod can be wrapped, or replaced with that of another framework", () => {
  const tuned = { ...pytorch };
  const worker = (shapePod) => started({ ...tuned, shapePod }, { Master: 1, Worker: 1 }).pod('worker-0').spec;
  expect(worker((spec, replica) => tuned.shapePod(spec, replica)).initContainers).toHaveLength(1);
  expect(worker(defineFramework(JAXJob, oldSpellings).shapePod).hostNetwork).toBe(true);
});

test('a framework may be an instance of a class with private members', () => {
  class Private {
    kind = JAXJob;
    #type = 'Worker';
    get endless() {
      return [this.#type];
    }
    lead() {
      return this.#type;
    }
    env = () => ({ TYPE: this.#type });
    shapePod(spec) {
      return { ...spec, subdomain: this.#type };
    }
  }
  const env = started(new Private(), { Worker: 1 });
  expect([env.variables('worker-0'), env.pod('worker-0').spec.subdomain]).toEqual([
    ['TYPE=Worker'],
    'Worker',
  ]);
});

test('writesPerPass still limits a plan, and a cached job still has its recollection', () => {
  const env = new TestEnv(jax, { Worker: 5 }, {}, { writesPerPass: 2 });
  expect(env.plan().actions).toHaveLength(4);
  expect(env.controller.owners.trim(env.job).recollection.record.uid).toBe('job-uid');
});
