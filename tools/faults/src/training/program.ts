import type { TestEnv } from '../env/env.ts';
import type { PodProgram } from '../env/kubelet.ts';
import type { Processes } from '../env/processes.ts';

const ABORT_EXIT_CODE = 134;
const LOST_PEER_EXIT_CODES = [ABORT_EXIT_CODE, ABORT_EXIT_CODE, 1] as const;
/** Enough for the operator to give up restarting in place. That takes longer than the other faults last. */
const FAILING_ATTEMPTS = 4;

/**
 * Notes the processes of pods that have no wrapper. Under a wrapper, some ranks fail when they lose a peer, and some
 * programs fail soon after each of their first starts.
 */
export function trainingProgram({ clock, random }: TestEnv, processes: Processes): PodProgram {
  const hasBug = random.chance(0.08);
  processes.follow({
    started({ pod, attempt, exit }) {
      if (exit && hasBug && attempt <= FAILING_ATTEMPTS && /-(worker|node-0)-0$/.test(pod.metadata.name))
        clock.after(random.duration(50, 5000), () => exit(ABORT_EXIT_CODE));
    },
    exited({ attempt }, outcome) {
      for (const peer of outcome === 'succeeded' ? [] : processes.live)
        if (peer.attempt === attempt && random.chance(0.15))
          clock.after(random.duration(50, 5000), () => peer.exit?.(random.pick(LOST_PEER_EXIT_CODES)));
    },
  });
  return {
    canStart: () => true,
    started: (pod) =>
      processes.start({ pod, attempt: Number(pod.metadata.annotations?.['muster/attempt'] ?? 1) }),
    stopped(pod) {
      const process = processes.in(pod);
      if (process && !process.exit) processes.live.delete(process);
    },
  };
}
