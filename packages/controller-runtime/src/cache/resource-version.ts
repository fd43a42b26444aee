/**
 * Whether `candidate` is later than `held`. Both must be versions of the same resource, which the API server
 * gives as decimal integers without leading zeros. They can exceed 2^53, so they are never made numbers.
 */
export function isNewer(candidate: string, held: string): boolean {
  return candidate.length === held.length ? candidate > held : candidate.length > held.length;
}
