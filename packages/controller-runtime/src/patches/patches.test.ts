import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { applyPatch, createMergePatch } from './index.ts';

const merge = (target: unknown, body: unknown) => applyPatch(target, { type: 'merge', body });
const strategic = (target: unknown, body: unknown) => applyPatch(target, { type: 'strategic', body });
const json = (target: unknown, body: unknown) => applyPatch(target, { type: 'json', body });

const RESERVED_KEYS = ['__proto__', 'constructor', 'prototype', 'hasOwnProperty', 'toJSON'];

describe.each([
  ['merge', merge],
  ['strategic', strategic],
])('a %s patch', (_, apply) => {
  it('sets and deletes fields, ignores undefined ones, and leaves its target unchanged', () => {
    const target = { spec: { a: 1, b: 2, c: 3, args: ['x'] } };
    const before = structuredClone(target);
    expect(
      apply(target, { spec: { a: null, b: undefined, d: { e: 4, f: null }, args: ['y'] } }),
    ).toStrictEqual({
      spec: { b: 2, c: 3, d: { e: 4 }, args: ['y'] },
    });
    expect(target).toEqual(before);
  });

  it.each(RESERVED_KEYS)('treats the key %s as data', (key) => {
    const text = `{"data":{"${key}":{"polluted":"yes"},"next":"1"}}`;
    const patched = apply({ data: {} }, JSON.parse(text));
    expect(JSON.stringify(patched)).toBe(text);
    expect({}).not.toHaveProperty('polluted');
    expect(JSON.stringify(apply(patched, JSON.parse(`{"data":{"${key}":null}}`)))).toBe(
      '{"data":{"next":"1"}}',
    );
  });
});

describe('a strategic patch', () => {
  it('merges list items by their key, and puts new ones last', () => {
    const target = { containers: [{ name: 'a', image: '1', ports: [{ containerPort: 1 }] }] };
    const patch = { containers: [{ name: 'b' }, { name: 'a', ports: [{ containerPort: 1, name: 'rpc' }] }] };
    expect(strategic(target, patch)).toEqual({
      containers: [{ name: 'a', image: '1', ports: [{ containerPort: 1, name: 'rpc' }] }, { name: 'b' }],
    });
  });

  it("merges a Service's ports by port, and finalizers by value", () => {
    const target = { finalizers: ['a'], ports: [{ port: 1, name: 'x' }] };
    expect(strategic(target, { finalizers: ['a', 'b'], ports: [{ port: 1, name: 'y' }] })).toEqual({
      finalizers: ['a', 'b'],
      ports: [{ port: 1, name: 'y' }],
    });
  });

  it('adds and deletes one owner reference, and keeps the others', () => {
    const target = { ownerReferences: [{ uid: 'a' }, { uid: 'b' }] };
    expect(strategic(target, { ownerReferences: [{ uid: 'a', $patch: 'delete' }, { uid: 'c' }] })).toEqual({
      ownerReferences: [{ uid: 'b' }, { uid: 'c' }],
    });
  });

  it('replaces an object or a list that says $patch: replace', () => {
    const target = { spec: { a: 1 }, env: [{ name: 'A' }] };
    const patch = { spec: { $patch: 'replace', b: 2 }, env: [{ $patch: 'replace' }, { name: 'B' }] };
    expect(strategic(target, patch)).toEqual({ spec: { b: 2 }, env: [{ name: 'B' }] });
  });
});

describe('a JSON patch', () => {
  it('applies its operations to a copy', () => {
    const target = { list: [1] };
    expect(json(target, [{ op: 'add', path: '/list/-', value: 2 }])).toEqual({ list: [1, 2] });
    expect(target).toEqual({ list: [1] });
  });

  it('throws when a test fails, or a path leads to the prototype', () => {
    expect(() => json({ a: 1 }, [{ op: 'test', path: '/a', value: 2 }])).toThrow('Test operation failed');
    expect(() => json({}, [{ op: 'add', path: '/__proto__/polluted', value: 1 }])).toThrow('__proto__');
    expect({}).not.toHaveProperty('polluted');
  });
});

describe('createMergePatch', () => {
  it('holds only what differs, with null for what is removed and lists whole', () => {
    const current = { spec: { same: 'x', changed: 1, removed: 'y', list: ['a', 'b'] } };
    const wanted = { spec: { same: 'x', changed: 2, removed: undefined, added: { a: 'z' }, list: ['a'] } };
    expect(createMergePatch(current, wanted)).toStrictEqual({
      spec: { changed: 2, removed: null, added: { a: 'z' }, list: ['a'] },
    });
  });

  it.each([
    ['an empty value that the API server dropped', { a: 1 }, { a: 1, text: '', list: [], map: { b: {} } }],
    ['an empty value that the API server added', { a: 1, map: {} }, { a: 1 }],
    [
      'a respelt quantity',
      { minResources: { cpu: '500m' }, list: [{ limits: { memory: '1Gi' } }, { target: { value: '1k' } }] },
      { minResources: { cpu: 0.5 }, list: [{ limits: { memory: '1024Mi' } }, { target: { value: 1000 } }] },
    ],
  ])('sees no difference in %s', (_, current, wanted) => {
    expect(createMergePatch(current, wanted)).toBeUndefined();
    expect(createMergePatch({ ...current, b: 'old' }, { ...wanted, b: 'new' })).toStrictEqual({ b: 'new' });
  });

  it.each([
    ['text that reads as the same quantity', { data: { version: '1.1' } }, { data: { version: '1.10' } }],
    ['such text in a variable', { env: [{ value: '1000' }] }, { env: [{ value: '1k' }] }],
    ['a new label with an empty value', {}, { labels: { flag: '' } }],
    ['a new, empty argument', { args: ['a'] }, { args: ['a', ''] }],
  ])('sees a difference in %s', (_, current, wanted) => {
    expect(createMergePatch(current, wanted)).toStrictEqual(wanted);
  });

  it('gives a patch after which nothing differs, whatever the keys are called', () => {
    const key = fc.constantFrom('a', 'b', ...RESERVED_KEYS);
    const leaf = fc.constantFrom<unknown>('x', 'y', 1, true, ['x']);
    const object = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf, { minKeys: 1 })));
    const sorted = (value: unknown): unknown =>
      typeof value === 'object' && value !== null
        ? Object.entries(value)
            .sort(([a], [b]) => a.localeCompare(b))
            .map(([name, field]) => [name, sorted(field)])
        : value;
    fc.assert(
      fc.property(object, object, (current, wanted) => {
        expect(sorted(merge(current, createMergePatch(current, wanted) ?? {}))).toEqual(sorted(wanted));
      }),
      { seed: 1 },
    );
  });
});
