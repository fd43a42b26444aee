/**
 * For a value that is the same for all of a job's replicas, such as a list of peers: computes it once per reconcile
 * and not once per pod. Every reconcile builds a new `Job`, so no result is carried over to the next one.
 * Any further arguments must be the same whenever the job is, as its framework is.
 */
export function memoizePerJob<J extends object, T, Rest extends unknown[] = []>(
  compute: (job: J, ...rest: Rest) => T,
): (job: J, ...rest: Rest) => T {
  const results = new WeakMap<J, T>();
  return (job, ...rest) => {
    if (!results.has(job)) results.set(job, compute(job, ...rest));
    return results.get(job) as T;
  };
}
