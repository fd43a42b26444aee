import { expect, test } from '@jest/globals';
import { isStale } from './records.ts';
import { GROUPS } from './workloads.ts';

const sideOf = (programs, running) =>
  programs.map((program) => ({
    program,
    deployment: { spec: { replicas: Number(running.includes(program)) } },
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
  const cast = { old: sideOf(GO, go), operators: sideOf(MUSTER, muster) };
  expect(GROUPS.filter((group) => isStale(group, cast, saved))).toEqual(stale);
});
