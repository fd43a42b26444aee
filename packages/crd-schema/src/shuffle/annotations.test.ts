import { expect, it } from '@jest/globals';
import { maxDrainingOf, readShuffleAnnotations } from './annotations.ts';

const DEFAULTS = { maxDraining: 1, brokenPatches: [], problems: [] };
const problem = (key: string, words: string) => [
  expect.objectContaining({ path: `metadata.annotations[${key}]`, message: expect.stringContaining(words) }),
];

it('has defaults, and ignores the record and what is not ours', () => {
  expect(readShuffleAnnotations(undefined)).toEqual(DEFAULTS);
  expect(
    readShuffleAnnotations({ 'muster/record': '{', 'example.com/x': '', 'muster/drain-deadline': 'off' }),
  ).toEqual(DEFAULTS);
});

it('reads all four, with patches in YAML or JSON', () => {
  const json = {
    spec: { containers: [{ name: 'a', $patch: 'delete' }], volumes: [{ $patch: 'replace' }], affinity: null },
  };
  expect(
    readShuffleAnnotations({
      'muster/max-draining': '3',
      'muster/drain-deadline': '1h30m',
      'muster/coordinator-pod-patch': 'spec:\n  priorityClassName: high',
      'muster/server-pod-patch': JSON.stringify(json),
    }),
  ).toEqual({
    ...DEFAULTS,
    maxDraining: 3,
    drainDeadlineMs: 5_400_000,
    coordinatorPodPatch: { spec: { priorityClassName: 'high' } },
    serverPodPatch: json,
  });
});

it.each([
  ['muster/max-draining', '0', 'from 1 to 100'],
  ['muster/max-draining', '1e2', 'from 1 to 100'],
  ...['0%', '101%', '2.5%', '10 %', '%', '-10%', '10%%', ''].map((text) => [
    'muster/max-draining',
    text,
    'a whole number from 1 to 100, or a whole percentage from 1% to 100%',
  ]),
  ['muster/drain-order', 'emptiest', 'must be ordinal or emptiest-first'],
  ['muster/drain-deadline', '90', 'such as 90s'],
  ['muster/drain-deadline', '-1m', 'above zero'],
  ['muster/max-drain', '2', 'use muster/max-draining'],
])('reports %s: %s and falls back', (key, value, words) => {
  expect(readShuffleAnnotations({ [key]: value })).toEqual({ ...DEFAULTS, problems: problem(key, words) });
});

it.each([
  ['10%', 400, 40],
  ['10%', 39, 3],
  ['10%', 5, 1],
  ['100%', 400, 100],
  ['7', 3, 7],
])('lets %s of %i shuffle servers be %i at once', (text, servers, expected) => {
  expect(maxDrainingOf(readShuffleAnnotations({ 'muster/max-draining': text }), servers)).toBe(expected);
});

const aliases = Array.from(
  { length: 12 },
  (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`,
).join('\n');

it.each([
  ['bad syntax', '{spec: [', 'in YAML or JSON'],
  ['a list', '[]', 'it is a list'],
  ['a typo', 'spec: {priorityClass: x}', 'spec.priorityClass: is not a known field'],
  ['a field that is not declared newer', '{$newerFields: [a], spec: {a: 1, b: 1}}', '$newerFields: [name]'],
  ['newer fields that are no list', '$newerFields: a', 'must be a list of field names'],
  ['a wrong type', 'spec: {containers: x}', 'must be a list'],
  ['a container with no name', 'spec: {containers: [{image: x}]}', 'containers[0].name: is required'],
  ['an unknown directive', 'spec: {$patch: remove}', '$patch must be'],
  ['too much text', `# ${'x'.repeat(40_000)}`, 'longer than'],
  ['too many aliases', `a0: &a0 x\n${aliases}`, 'alias'],
  ['a cycle', '&a {spec: *a}', 'in YAML or JSON'],
  ['deep nesting', '{"a":'.repeat(100) + '1' + '}'.repeat(100), 'nested too deeply'],
])('says which patch is broken by %s', (_, text, words) => {
  const key = 'muster/server-pod-patch';
  expect(readShuffleAnnotations({ [key]: text })).toEqual({
    ...DEFAULTS,
    brokenPatches: ['server'],
    problems: problem(key, words),
  });
});

it('passes on the fields that a patch declares to be of a newer Kubernetes', () => {
  const spec = { laterRef: { name: 'a' }, containers: [{ name: 'a', laterPolicy: 'Never' }] };
  const patch = JSON.stringify({ $newerFields: ['laterRef', 'laterPolicy'], spec });
  expect(readShuffleAnnotations({ 'muster/server-pod-patch': patch })).toEqual({
    ...DEFAULTS,
    serverPodPatch: { spec },
  });
});
