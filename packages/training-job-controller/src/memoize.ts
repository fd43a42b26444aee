/**
 * For a value that is the same for all of a job's replicas, such as a list of peers: computes it once per reconcile
 * and not once per pod. Every reconcile builds a new `Job`, so no result is carried over to the next one.
 */
export function memoizePerJob<J extends object, T>(compute: (job: J) => T): (job: J) => T {
  const results = new WeakMap<J, T>();
  return (job) => {
    if (!results.has(job)) results.set(job, compute(job));
    return results.get(job) as T;
  };
}
