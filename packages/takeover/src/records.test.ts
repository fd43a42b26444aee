import { describe, expect, test } from '@jest/globals';
import { isStale, refreshRecord } from './records.ts';

const GROUPS = ['training', 'shuffle'];

const sideOf = (programs, running) =>
  programs.map((program) => ({
    program,
    deployment: { metadata: {}, spec: { replicas: Number(running.includes(program)) } },
  }));

const GO = ['training-operator', 'rss-controller', 'rss-webhook'];
const MUSTER = ['training-operator', 'rss-operator'];

test.each([
  { when: 'at the first takeover', go: GO, stale: GROUPS },
  { when: 'if the Go operators were stopped by hand', stale: GROUPS },
  { when: 'after an interruption', saved: GROUPS, stale: GROUPS },
  { when: 'once Muster runs', muster: MUSTER, saved: [], stale: [] },
  { when: 'while Muster is paused', go: ['rss-webhook'], saved: [], stale: [] },
  { when: 'when shuffle follows training', go: ['rss-controller'], saved: [], stale: ['shuffle'] },
  { when: 'when training follows shuffle', go: ['training-operator'], saved: [], stale: ['training'] },
  { when: 'when that is interrupted', saved: ['training'], stale: ['training'] },
])('$when, the stale records are those of $stale', ({ go = [], muster = [], saved, stale }) => {
  const inventory = { old: sideOf(GO, go), operators: sideOf(MUSTER, muster) };
  expect(GROUPS.filter((group) => isStale(group, inventory, saved))).toEqual(stale);
});

describe('refreshRecord', () => {
  /** The record after the patch: null if the patch removes it, and `undefined` if there is no patch. */
  function refreshed(group, fields) {
    const annotations = { 'muster/record': JSON.stringify({ version: 1, uid: 'u', revision: 3, ...fields }) };
    const patch = refreshRecord({ group, object: { metadata: { uid: 'u', annotations } } });
    return patch && JSON.parse(patch.metadata.annotations['muster/record']);
  }
  const header = { version: 1, uid: 'u', revision: 4 };

  test("drops what a job's record says about pods, and keeps the rest, unknown fields too", () => {
    const kept = { replacements: 2, later: { a: 1 } };
    const fullyUp = { startTime: '2030-01-01T00:00:00Z', sizes: { Worker: 2 } };
    const stale = { restarting: true, isStarting: true, fullyUp, succeeded: { Worker: '0' } };
    expect(refreshed('training', { ...kept, ...stale })).toEqual({ ...header, ...kept });
    expect(refreshed('training', kept)).toBeUndefined();
  });

  test("removes a shuffle service's record, unless it has unknown fields to keep", () => {
    expect(refreshed('shuffle', { synced: {} })).toBeNull();
    expect(refreshed('shuffle', { synced: {}, later: 1 })).toEqual({ ...header, drains: [], later: 1 });
    expect(refreshed('shuffle', { later: 1 })).toBeUndefined();
  });

  test.each(GROUPS)('leaves a %s record with a newer version alone', (group) => {
    expect(refreshed(group, { version: 2, restarting: true, synced: {} })).toBeUndefined();
  });
});
