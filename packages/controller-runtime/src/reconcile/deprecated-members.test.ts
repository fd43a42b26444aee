import { expect, test } from '@jest/globals';
import { ConfigMaps, Events, Pods } from '@muster/kube-client';
import { childSource, combine, defineController, keepWhole, normal, ownerSource } from '../index.ts';
import { startRuntime } from '../program/running.fixture.ts';

const [a, b] = [normal('A', 'a'), normal('B', 'b')];

test('a controller that uses only the old names has its events sent and is reconciled at its time', async () => {
  const deleted = [];
  const pods = childSource({
    resource: Pods,
    trim: keepWhole,
    claimant: () => ({ kind: 'ConfigMap', name: 'o' }),
  });
  const plan = (_, observed, now) => {
    deleted.push([
      observed.children(pods).length,
      observed.departed(pods).length,
      observed.reading({}, 'key'),
    ]);
    return { standing: [a], wakeAt: now + 1000 };
  };
  const env = await startRuntime(
    [{ name: 'old', owners: ownerSource(ConfigMaps), watches: [pods], plan }],
    (env) => {
      env.cluster.put(ConfigMaps, { metadata: { namespace: 'n', name: 'o' } });
      env.cluster.put(Pods, { metadata: { namespace: 'n', name: 'orphan' } });
    },
  );
  await env.clock.advance(2500);
  expect(deleted).toEqual(Array(3).fill([1, 0, undefined]));
  expect(env.requests.filter((line) => line === `create ${Events.kind}`)).toHaveLength(1);
});

test('a planner of today can be called with the old members, and read by the old names', () => {
  const plan = (_, observed) => ({ events: observed.deleted(), requeueAt: observed.pollResult().endedAt });
  const controller = defineController({ name: 'new', owners: ownerSource(ConfigMaps), watches: [], plan });
  const { standing, wakeAt } = controller.plan(
    {},
    { departed: () => [a], reading: () => ({ endedAt: 5 }) },
    0,
  );
  expect([standing, wakeAt]).toEqual([[a], 5]);
});

test('combine takes both names, and an event that is given under both counts once', () => {
  const first = combine({ events: [a] });
  const extended = { ...first, standing: [...first.standing, b] };
  expect([combine(extended).events, combine(extended).standing]).toEqual([
    [a, b],
    [a, b],
  ]);
});

test('a part can be spread, and then read or overridden by either name', () => {
  const part = { ...combine({ events: [a] }) };
  expect([part.events, part.standing]).toEqual([[a], [a]]);
  expect(combine({ ...part, standing: [b] }).events).toEqual([b]);
  expect(combine({ ...part, events: [b] }).events).toEqual([b]);
  expect(combine({ events: [a], standing: [b] }).events).toEqual([a, b]);
});

test('a caller that plans until no status is left comes to an end', () => {
  const plan = () => ({ status: { value: { phase: 'Up' } } });
  const controller = defineController({ name: 'new', owners: ownerSource(ConfigMaps), watches: [], plan });
  const statusFor = (phase) => controller.plan({ status: { phase } }, {}, 0).status;
  expect([statusFor('Down'), statusFor('Up')]).toEqual([{ value: { phase: 'Up' } }, undefined]);
});
