import type { Framework } from './framework.ts';

/** Each deprecated member of `Framework`, and the member that replaces it. */
const RENAMED = [
  ['shapePod', 'mutatePodSpec'],
  ['endless', 'longRunningTypes'],
  ['companions', 'childResources'],
  ['habits', 'upstreamCompat'],
] as const;

/**
 * A framework on which both spellings of each renamed member give the same value. If both were set, the deprecated
 * one wins: `{ ...pytorch, shapePod }` means to replace what `pytorch` has under the current name.
 *
 * The deprecated names are not enumerable. Otherwise `{ ...pytorch, mutatePodSpec }` would copy the old value under
 * the deprecated name, and that copy would win.
 */
export function withBothSpellings<F extends Framework>(framework: F): F {
  // The prototype is kept, because a framework may be an instance of a class.
  const copy: F = Object.assign(Object.create(Object.getPrototypeOf(framework)), framework);
  for (const [deprecated, current] of RENAMED) {
    const value = framework[deprecated in framework ? deprecated : current];
    if (value === undefined && framework[current] === undefined) continue;
    Object.defineProperty(copy, current, { value, enumerable: true });
    Object.defineProperty(copy, deprecated, { value, enumerable: false });
  }
  return copy;
}
