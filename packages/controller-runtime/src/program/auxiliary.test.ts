import { expect, test } from '@jest/globals';
import { defineController } from '../reconcile/controller.ts';
import { relatedSource } from '../reconcile/related-source.ts';
import { keepWhole } from '../reconcile/trim.ts';
import { Bones, Cats, forbidden, notFound, observing, Replicas } from './replicas.fixture.ts';

function withAuxiliary() {
  const owners = relatedSource({ resource: Bones, trim: keepWhole, onDemand: true });
  const plan = () => ({ status: { value: { isSeen: true } } });
  return [observing(Cats), defineController({ name: 'bones', auxiliary: true, owners, watches: [], plan })];
}

test('an auxiliary controller runs although no planner reads its on-demand owners', async () => {
  const env = new Replicas();
  env.add(Bones, 'rib');
  await env.start(withAuxiliary());
  expect(env.statusOf(Bones, 'rib')).toEqual({ isSeen: true });
});

test('a process whose auxiliary controller may not read its owners is ready, and leads', async () => {
  const env = new Replicas();
  env.fail('bones', forbidden);
  env.add(Cats, 'tom');
  const replica = await env.start(withAuxiliary(), { elect: true });
  await env.clock.advance(600_000);
  expect([await replica.probe('/readyz'), await replica.leads(), env.statusOf(Cats, 'tom')]).toEqual([
    expect.stringMatching(/^200/),
    true,
    expect.objectContaining({ pods: 0 }),
  ]);
});

test.each([
  ['CRD', notFound, 'does not serve Cat'],
  ['permission', forbidden, 'cannot list cats'],
])('it does not hide that every other controller lacks its %s', async (_, error, message) => {
  const env = new Replicas();
  env.fail('cats', error);
  expect((await env.start(withAuxiliary())).outcome.message).toContain(message);
});

test('gauges are summed over the owners, and only by the leader', async () => {
  const env = new Replicas();
  const gauges = [
    { name: 'cats_weight', help: 'kg', measure: ({ spec }) => ({ labels: {}, value: spec.kg }) },
  ];
  const start = () => env.start([{ ...observing(Cats), gauges }], { elect: true });
  env.add(Cats, 'tom', { kg: 4 });
  env.add(Cats, 'kit', { kg: 1 });
  const [leader, standby] = [await start(), await start()];
  expect(await leader.metric('cats_weight')).toBe(5);
  await expect(standby.metric('cats_weight')).rejects.toThrow();

  leader.stop();
  await env.clock.advance(30_000);
  expect([await leader.metric('cats_weight'), await standby.metric('cats_weight')]).toEqual([0, 5]);
});
