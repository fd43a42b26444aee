import { describe, expect, test } from '@jest/globals';
import { shuffleRecord } from './shuffle-record.ts';
import { trainingRecord } from './training-record.ts';
import { MAX_UNKNOWN_BYTES } from './unknown-fields.ts';

const later = { later: { list: [1, { deep: 'é' }], flag: false } };
const at = '2030-01-01T00:00:00Z';

const job = {
  version: 1,
  uid: 'u',
  revision: 1,
  succeeded: { Worker: '0-2' },
  history: [
    {
      ...{ attempt: 1, at, action: 'Restart', scope: 'job', reason: 'Error', summary: 's', ...later },
      first: { pod: 'p', type: 'Worker', index: 0, ...later },
      others: { count: 1, pods: ['q'], ...later },
    },
  ],
  nodes: [{ name: 'n', failures: 1, ...later }],
  ...later,
};
const shuffleService = {
  version: 1,
  uid: 'u',
  revision: 1,
  drains: [
    {
      ...{
        pod: 'p',
        uid: 'p',
        key: 'k',
        cause: 'Upgrade',
        step: 'Emptying',
        startedAt: 1,
        ids: [],
        ...later,
      },
      quiet: { total: 0, since: 1, ...later },
      toNewest: true,
    },
  ],
  upgrade: { generation: 1, type: 'FullUpgrade', ...later },
  synced: { replicas: 1, ...later },
  ...later,
};

describe.each([
  ['a training job', trainingRecord, job],
  ['a RemoteShuffleService', shuffleRecord, shuffleService],
])('the record of %s', (_, { parse, format }, stored) => {
  const parseWith = (fields) => parse(JSON.stringify({ ...stored, ...fields }), 'u');
  const rewrite = ({ record }) => JSON.parse(format({ ...record, revision: 2 }));

  test('keeps unknown fields at every depth when it is changed', () => {
    expect(rewrite(parseWith({}))).toEqual({ ...stored, revision: 2 });
  });

  test('drops only the largest unknown fields when they take too many bytes', () => {
    const [fits, tooLarge] = ['x'.repeat(MAX_UNKNOWN_BYTES / 2), 'é'.repeat(MAX_UNKNOWN_BYTES / 3)];
    expect(rewrite(parseWith({ tooLarge, fits }))).toEqual({ ...stored, fits, revision: 2 });
  });

  test('stays small when there are very many unknown fields', () => {
    const many = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`k${n}`, 0]));
    expect(format(parseWith(many).record).length).toBeLessThan(
      JSON.stringify(stored).length + MAX_UNKNOWN_BYTES,
    );
  });

  test('is damaged when it is nested too deeply to be written again', () => {
    const text = JSON.stringify(stored).replace(/}$/, `,"deep":${'['.repeat(50_000)}${']'.repeat(50_000)}}`);
    expect(parse(text, 'u')).toEqual({ kind: 'damaged', problem: expect.stringContaining('nested') });
  });

  test('takes no field from a key named __proto__', () => {
    const { record } = parse(JSON.stringify(stored).replace(/}$/, ',"__proto__":{"streak":"x"}}'), 'u');
    expect([record.uid, record.streak]).toEqual(['u', undefined]);
  });

  test('reports a newer version, whatever else the record holds', () => {
    expect(parse('{"version":2,"uid":"u","revision":"other"}', 'u')).toEqual({
      kind: 'damaged',
      problem: 'version: it is 2, and this release reads only version 1',
      newerVersion: 2,
    });
  });

  test.each([0, -1, 1.5, '2', null, undefined])('does not take the version %j for a newer one', (version) => {
    expect(parseWith({ version })).toStrictEqual({ kind: 'damaged', problem: 'version: expected 1' });
  });
});
