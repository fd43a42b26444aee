import type { Framework } from './framework.ts';

/** Each deprecated member of `Framework`, and the member that replaces it. */
const RENAMED = [
  ['shapePod', 'mutatePodSpec'],
  ['endless', 'longRunningTypes'],
  ['companions', 'childResources'],
  ['habits', 'upstreamCompat'],
] as const;

/** Holds what `withBothSpellings` put under each deprecated name. A spread copies it along with the members. */
const ORIGINALS = Symbol('originals');

type Members = Record<string, unknown>;

/**
 * A framework on which both spellings of each renamed member give the same value. A program may spread it and override
 * either spelling, as in `{ ...pytorch, shapePod }`, and that one wins. If it sets both, the deprecated one wins.
 */
export function withBothSpellings<F extends Framework>(framework: F & { readonly [ORIGINALS]?: Members }): F {
  const before = framework[ORIGINALS] ?? {};
  const members: Members = {};
  for (const [deprecated, current] of RENAMED) {
    const usesDeprecated =
      deprecated in before ? framework[deprecated] !== before[deprecated] : deprecated in framework;
    const value = framework[usesDeprecated ? deprecated : current];
    if (deprecated in framework || current in framework) members[deprecated] = members[current] = value;
  }
  return { ...framework, ...members, [ORIGINALS]: members };
}

/**
 * The framework that the engine reads. A user's may be an instance of a class, whose methods need the instance itself
 * in order to reach its private members. So the copy's methods are bound to it.
 */
export function normalizeFramework(framework: Framework): Framework {
  const copy = { ...framework };
  for (
    let holder: object | null = framework;
    holder && holder !== Object.prototype;
    holder = Object.getPrototypeOf(holder)
  ) {
    for (const name of Object.getOwnPropertyNames(holder)) {
      if (name !== 'constructor') Reflect.set(copy, name, Reflect.get(framework, name));
    }
  }
  const normalized = withBothSpellings(copy);
  for (const [name, value] of Object.entries(normalized)) {
    if (typeof value === 'function') Reflect.set(normalized, name, value.bind(framework));
  }
  return Object.setPrototypeOf(normalized, Object.getPrototypeOf(framework));
}
