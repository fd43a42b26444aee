import { statedFieldsPatch } from './stated-fields.ts';

const container = { name: 'main', image: 'app:1' };

test.each([
  ['equal fields', { data: { a: '1' } }, { data: { a: '1' } }],
  ['a field that someone else added', { data: { a: '1', b: '2' } }, { data: { a: '1' } }],
  [
    'a default inside a list item',
    { spec: { containers: [{ ...container, imagePullPolicy: 'Always' }] } },
    { spec: { containers: [container] } },
  ],
  ['an empty list or map that the API server dropped', {}, { spec: { ports: [], selector: {} } }],
  ['a quantity that the API server respelt', { limits: { cpu: '500m' } }, { limits: { cpu: '0.5' } }],
  ['an undefined value', { spec: { replicas: 3 } }, { spec: { replicas: undefined } }],
  ['a null for a field that is absent', { data: {} }, { data: { a: null } }],
  [
    'metadata and status',
    {},
    { kind: 'Pod', metadata: { labels: { a: '1' } }, status: { phase: 'Running' } },
  ],
])('there is no patch for %s', (_, current, wanted) => {
  expect(statedFieldsPatch(current, wanted)).toBeUndefined();
});

test.each([
  ['a changed value', { data: { a: '2' } }, { data: { a: '1' } }],
  ['a missing field', {}, { data: { a: '1' } }],
  ['a list with an extra item', { rules: ['a', 'b'] }, { rules: ['a'] }],
  ['a list in another order', { rules: ['b', 'a'] }, { rules: ['a', 'b'] }],
  ['a null for a field that is present', { data: { a: '1' } }, { data: { a: null } }],
  ['a value of another type', { spec: 'text' }, { spec: { length: 4 } }],
])('the stated field is the patch for %s', (_, current, wanted) => {
  expect(statedFieldsPatch(current, wanted)).toEqual(wanted);
});

test('a top-level field that is satisfied stays out of the patch', () => {
  const current = { immutable: false, data: { a: '1' } };
  expect(statedFieldsPatch(current, { immutable: false, data: { a: '2' } })).toEqual({ data: { a: '2' } });
});
