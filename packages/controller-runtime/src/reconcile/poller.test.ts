import { expect, test } from '@jest/globals';
import { ConfigMaps } from '@muster/kube-client';
import { sleep } from '../clock.ts';
import { Rig } from './rig.fixture.ts';

function polling(read) {
  const seen = [];
  const probe = { read: (target, context) => read(target, context, rig) };
  const wants = { target: 'a' };
  const rig = new Rig(({ metadata: { name } }, observed) => {
    seen.push([name, observed.reading(probe, 'key')?.value]);
    return {
      polls: wants.target ? [{ key: 'key', probe, target: `${name} ${wants.target}`, everyMs: 100 }] : [],
    };
  });
  rig.owner();
  return { rig, seen, wants };
}

test('each reading brings a pass, until no plan asks for the poll', async () => {
  let reads = 0;
  const { rig, seen, wants } = polling(async () => ++reads);
  await rig.clock.advance(150);
  wants.target = undefined;
  await rig.clock.advance(1000);
  expect([seen.map(([, value]) => value), rig.clock.pending]).toEqual([[undefined, 1, 2, 3], 0]);
});

test("a slow probe holds up neither its owner's passes nor another's readings", async () => {
  const { rig, seen } = polling((target) =>
    target.startsWith('owner') ? new Promise(() => undefined) : Promise.resolve('quick'),
  );
  rig.owner('other');
  await rig.clock.advance(0);
  rig.put(ConfigMaps, rig.objects.get('owner'));
  await rig.clock.advance(0);
  expect(seen).toEqual([
    ['owner', undefined],
    ['other', undefined],
    ['other', 'quick'],
    ['owner', undefined],
  ]);
});

test('an answer about an earlier target is never shown', async () => {
  const { rig, seen, wants } = polling(async (target, _, { clock }) => (await sleep(clock, 50), target));
  await rig.clock.advance(10);
  wants.target = 'b';
  rig.put(ConfigMaps, rig.objects.get('owner'));
  await rig.clock.advance(60);
  expect(seen.map(([, value]) => value)).toEqual([undefined, undefined, 'owner b']);
});

test('a probe that rejects leaves no reading, and polls end with their owner', async () => {
  let reads = 0;
  const { rig, seen } = polling(async () => (++reads === 1 ? 'good' : Promise.reject(new Error('bug'))));
  await rig.clock.advance(100);
  rig.remove(ConfigMaps, 'owner');
  await rig.clock.advance(1000);
  expect([seen.map(([, value]) => value), reads, rig.warnings.length]).toEqual([
    [undefined, 'good', undefined],
    2,
    1,
  ]);
});
