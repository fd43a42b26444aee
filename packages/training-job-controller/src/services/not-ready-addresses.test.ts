import { describe, expect, test } from '@jest/globals';
import { jax, mpiV2beta1, pytorch } from '../frameworks/all.ts';
import { annotate, annotated } from '../recovery/recovery.fixture.ts';

const named = { container: { name: 'mpi' } };
const published = (env) => env.all('services').map(({ spec }) => spec.publishNotReadyAddresses);
const contents = (env) => env.all('services').map(({ metadata, spec }) => [metadata.annotations ?? {}, spec]);
const publish = (env, publishNotReadyAddresses) =>
  env.edit('services', env.names('services')[0], { spec: { publishNotReadyAddresses } });

describe.each([
  ['for each replica', jax, { Worker: 2 }, {}, [true, true]],
  ['for the job', jax, { Worker: 2 }, { services: 'per-job' }, [true]],
  ['of an MPIJob v2beta1', mpiV2beta1, { Launcher: named, Worker: named }, {}, [true]],
])('Services %s', (_, framework, replicas, layout, all) => {
  const under = (strategy) => annotated(framework, replicas, { ...layout, 'restart-strategy': strategy });

  test('keep the names of pods that are not ready if the job restarts in place, also after an edit', () => {
    const env = under('in-place');
    expect(published(env)).toEqual(all);
    expect(published(publish(env, false).settle())).toEqual(all);
  });

  test('follow a change of the strategy, in both directions', () => {
    const env = under('recreate');
    const before = contents(env);
    expect(published(env)).not.toContain(true);
    expect(published(annotate(env, { 'restart-strategy': 'in-place' }).settle())).toEqual(all);
    expect(contents(annotate(env, { 'restart-strategy': 'recreate' }).settle())).toEqual(before);
  });
});

test.each(['per-replica', 'per-job'])(
  'a %s Service on which someone else has set publishNotReadyAddresses is left alone',
  (services) => {
    expect(publish(annotated(jax, { Worker: 2 }, { services }), true).reconcile()).toBe(0);
  },
);

test.each([
  ['per-replica', [undefined, true], [true, true]],
  ['per-job', [undefined], [true]],
])(
  'under %s, the name that workers wait for is not published while the master is pending',
  (services, before, after) => {
    const env = annotated(pytorch, { Master: 1, Worker: 1 }, { services, 'restart-strategy': 'in-place' });
    expect(published(env.setPod('master-0', 'Pending').settle())).toEqual(before);
    expect(published(env.runAll())).toEqual(after);
  },
);
