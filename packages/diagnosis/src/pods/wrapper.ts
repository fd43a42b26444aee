// Under `muster/restart-strategy: in-place`, a wrapper runs each attempt's command. Its container keeps running between
// attempts, and keeps the crashes of earlier attempts in its status, so that status alone misleads.

import type { WrapperInstruction } from '@muster/crd-schema';
import type { ContainerStateTerminated, Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded } from '@muster/labels';
import { containerExits, trimWrapper } from '@muster/training-job-controller';

export interface WrapperState {
  /** The name of the container whose command it runs. */
  readonly container: string;
  readonly instruction: WrapperInstruction;
  /** That container's latest crash, unless a later attempt has been released since. */
  readonly crash: ContainerStateTerminated | undefined;
  /** It has been told to stop, or has crashed and not yet begun the next attempt. */
  readonly isBetweenRuns: boolean;
}

/** It is `undefined` for a pod that has no wrapper, or no instruction for it. */
export function wrapperStateOf(pod: Pod): WrapperState | undefined {
  const wrapper = trimWrapper(pod);
  if (!wrapper?.instruction) return undefined;
  const { container, instruction } = wrapper;
  const { state, lastState } = pod.status?.containerStatuses?.find(({ name }) => name === container) ?? {};
  const exit = state?.terminated ?? lastState?.terminated;
  if (!exit?.exitCode) return { container, instruction, crash: undefined, isBetweenRuns: !!instruction.stop };

  const isNew = hasEnded(pod)
    ? !!state?.terminated
    : !!containerExits(pod, wrapper, undefined, undefined).crashes?.some(
        (each) => each.container === container,
      );
  const isBetweenRuns = !!instruction.stop || isNew || !state?.running;
  return { container, instruction, crash: isNew ? exit : undefined, isBetweenRuns };
}
