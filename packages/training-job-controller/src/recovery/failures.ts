import type { Census } from '../pods/census.ts';
import type { Crash } from '../pods/pod-source.ts';
import { lostSince } from '../policies/lost-node.ts';
import { requestedRestart, vanishedPod } from '../policies/restart-scope.ts';
import { stall } from '../policies/stall-timeout.ts';
import { lateStart } from '../policies/startup-deadline.ts';
import type { Scene } from '../scene.ts';
import { crashOf, type Failure, failureOf, lossOf } from './failure.ts';
import { byBlame } from './root-cause.ts';

/** A crash that a container has outlived by this much is history, as in a job that we have just taken over. */
const OUTLIVED_MS = 5 * 60_000;

/** All that is wrong with the replicas now, the likeliest cause first. */
export function replicaFailures(scene: Scene, census: Census): Failure[] {
  const failures = census.members.flatMap((member): Failure[] => {
    const { pod, state } = member;
    if (!pod) return [];
    if (state === 'failed' || state === 'disrupted') return [failureOf(member, pod)];
    if (state !== 'running' && state !== 'pending') return [];

    const since = lostSince(scene, pod);
    if (since) return [lossOf(member, pod, since)];
    const crash = pod.crashes && crashOf(member);
    return crash && matters(scene, crash.exit) ? [crash] : [];
  });
  return byBlame(failures);
}

function matters({ framework, now }: Scene, { container, code, runningSince }: Crash): boolean {
  // The peer may only be pulling a large image, which is for the startup deadline to judge.
  const isStillWaiting = container === framework.waitingContainer && code === 1;
  return !isStillWaiting && !(now - Date.parse(runningSince ?? '') > OUTLIVED_MS);
}

/** What is wrong with the attempt as a whole. */
export function attemptFailure(scene: Scene, census: Census): Failure | undefined {
  return (
    requestedRestart(scene) ?? vanishedPod(scene, census) ?? lateStart(scene, census) ?? stall(scene, census)
  );
}
