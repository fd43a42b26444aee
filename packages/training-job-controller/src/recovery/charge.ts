import type { FailureAction } from '@muster/crd-schema';
import { ruleFor } from '../policies/failure-rules.ts';
import { restartsNever } from '../policies/restart-scope.ts';
import { isSurvivable } from '../policies/success-policy.ts';
import type { Scene } from '../scene.ts';
import type { Failure } from './failure.ts';

/** A failure and what it calls for. With `Leave` the kubelet restarts the container; with `Survive` the job does without. */
export interface Charge {
  readonly failure: Failure;
  readonly action: FailureAction | 'Leave' | 'Survive';
  readonly isByRule: boolean;
}

/** Codes from here up mean that a signal ended the process, which is seldom the program's fault. */
const FIRST_SIGNAL_CODE = 128;

export function charge(scene: Scene, failure: Failure): Charge {
  const { failureRules, restartScope } = scene.job.policy;
  const ruled = failure.reasons[0] === 'Requested' ? undefined : ruleFor(failureRules, failure);
  const action = ruled ?? defaultAction(scene, failure);
  // The kubelet is already restarting it, and its count is what the backoff limit adds up.
  const isKubelets = action === 'Restart' && failure.manner === 'crashed' && restartScope === 'pod';
  return { failure, action: isKubelets ? 'Leave' : action, isByRule: ruled !== undefined };
}

function defaultAction(scene: Scene, { manner, member, reasons, exit }: Failure): Charge['action'] {
  const { job } = scene;
  if (reasons[0] === 'Requested' || (reasons[0] === 'NodeLost' && job.policy.lostNodeGraceMs !== undefined))
    return 'RestartFree';
  if (manner === 'attempt' && reasons[0] === 'Deleted') return 'RestartFree';
  if (manner === 'attempt' || !member) return job.policy.restartScope === 'job' ? 'Restart' : 'Fail';
  if (isSurvivable(scene, member)) return 'Survive';

  const retries = {
    Never: restartsNever(job),
    ExitCode: (exit?.code ?? FIRST_SIGNAL_CODE) >= FIRST_SIGNAL_CODE,
    OnFailure: true,
    Always: true,
  }[member.group.restartPolicy];
  // A pod that others removed costs no retry.
  return !retries ? 'Fail' : manner === 'removed' ? 'RestartFree' : 'Restart';
}
