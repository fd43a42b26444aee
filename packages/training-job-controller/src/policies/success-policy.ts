import type { JobPolicy } from '../policy.ts';
import { isFailureTolerated } from '../recovery/tolerated.ts';

/** `muster/success-policy: all-replicas`: the job succeeds only once every replica that is meant to exit has. */
export const successPolicy: JobPolicy = {
  delaysSuccess(context, replicas) {
    const { framework, job } = context;
    if (job.policy.successPolicy !== 'all-replicas') return false;
    // A replica whose failure is tolerated is not replaced, so waiting for its success would never end.
    const done = replicas.all.filter(
      (replica) =>
        replica.state === 'succeeded' || (replica.state === 'failed' && isFailureTolerated(context, replica)),
    );
    return job.groups
      .filter(
        ({ type, restartPolicy }) =>
          restartPolicy !== 'Always' && !framework.longRunningTypes?.includes(type),
      )
      .some((group) => done.filter(({ type }) => type === group.type).length < group.replicas);
  },
};
