import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { trainingRecord } from './training-record.ts';

const { empty: emptyRecord, format: formatRecord, parse: parseRecord } = trainingRecord;

const parse = (fields) => parseRecord(JSON.stringify({ version: 1, uid: 'u', revision: 1, ...fields }), 'u');

test('reads the first format, which must stay readable', () => {
  const text =
    '{"version":1,"uid":"u","revision":3,"replacements":2,"succeeded":{"Worker":"0-2,7"},"replacing":{"PS":"1"},"removing":{"Worker":"9"},"newestGoing":"2030-01-01T00:00:00Z"}';
  const { record } = parseRecord(text, 'u');
  expect(record).toEqual({
    uid: 'u',
    revision: 3,
    replacements: 2,
    newestGoing: '2030-01-01T00:00:00Z',
    succeeded: new Map([['Worker', new Set([0, 1, 2, 7])]]),
    replacing: new Map([['PS', new Set([1])]]),
    removing: new Map([['Worker', new Set([9])]]),
  });
  expect(JSON.parse(formatRecord(record))).toEqual(JSON.parse(text));
});

test("another job's record is none, even in a format that is not known", () => {
  expect([parse({ uid: 'other' }), parse({ uid: 'other', version: 9 })]).toEqual([
    { kind: 'absent' },
    { kind: 'absent' },
  ]);
});

test.each([
  [{ version: 0 }, 'version'],
  [{ replacements: -1 }, 'replacements'],
  [{ succeeded: { Worker: '0-2000000000' } }, 'succeeded'],
  [{ succeeded: { Worker: '3,1' } }, 'succeeded'],
  [{ removing: { Worker: '' } }, 'removing'],
  [{ removing: { a: '0-19999', b: '0' } }, 'removing'],
])('%j is damaged, naming the field', (fields, field) => {
  expect(parse(fields)).toEqual({ kind: 'damaged', problem: expect.stringContaining(field) });
});

test('the most scattered record of the largest job fits into an annotation', () => {
  const every = (first) =>
    new Map([['Worker', new Set(Array.from({ length: 10_000 }, (_, n) => first + 2 * n))]]);
  const record = { ...emptyRecord('u'), succeeded: every(0), removing: every(1) };
  expect(formatRecord(record).length).toBeLessThan(128 * 1024);
  expect(parseRecord(formatRecord(record), 'u').record.removing.get('Worker').size).toBe(10_000);
});

test('any set of indexes is read as it was written', () => {
  const roundTrip = fc.property(fc.uniqueArray(fc.nat(60), { minLength: 1 }), (indexes) => {
    const record = { ...emptyRecord('u'), succeeded: new Map([['Worker', new Set(indexes)]]) };
    expect(parseRecord(formatRecord(record), 'u')).toEqual({ kind: 'valid', record });
  });
  fc.assert(roundTrip, { seed: 1 });
});

test('no text makes it throw', () => {
  const nearMiss = fc
    .jsonValue()
    .map((succeeded) => JSON.stringify({ version: 1, uid: 'u', revision: 1, succeeded }));
  const isAnswered = (text) => ['valid', 'absent', 'damaged'].includes(parseRecord(text, 'u').kind);
  fc.assert(fc.property(fc.oneof(fc.string(), fc.json(), nearMiss), isAnswered), { seed: 1, numRuns: 500 });
});
