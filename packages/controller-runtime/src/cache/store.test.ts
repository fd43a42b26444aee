import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Store } from './store.ts';

const entry = (namespace: string | undefined, name: string, keys: string[]) => ({
  metadata: { namespace, name, uid: name, resourceVersion: '1' },
  keys,
});
type Entry = ReturnType<typeof entry>;

it('agrees with a plain list after any sets and deletes', () => {
  const letter = fc.constantFrom('a', 'b', 'c');
  const step = fc.tuple(fc.option(letter, { nil: undefined }), letter, fc.option(fc.array(letter)));
  fc.assert(
    fc.property(fc.array(step, { size: 'medium' }), (steps) => {
      const store = new Store<Entry>(({ keys }) => keys);
      let model: Entry[] = [];
      for (const [namespace, name, keys] of steps) {
        model = model.filter(({ metadata }) => metadata.namespace !== namespace || metadata.name !== name);
        const object = keys ? entry(namespace, name, keys) : undefined;
        if (object) {
          store.set(object);
          model.push(object);
        } else store.delete(namespace, name);
        expect(store.get(namespace, name)).toBe(object);
      }
      expect(new Set(store.values())).toEqual(new Set(model));
      for (const key of 'abc')
        expect(store.byIndex(key)).toEqual(model.filter(({ keys }) => keys.includes(key)));
    }),
    { seed: 1 },
  );
});

it('is unchanged when the index keys of an object cannot be found', () => {
  const store = new Store<Entry>(({ keys }) => [keys.reduce((a, b) => a + b)]);
  const good = entry('ns', 'a', ['key']);
  store.set(good);
  expect(() => store.set(entry('ns', 'a', []))).toThrow();
  expect([store.get('ns', 'a'), store.byIndex('key')]).toEqual([good, [good]]);
});
