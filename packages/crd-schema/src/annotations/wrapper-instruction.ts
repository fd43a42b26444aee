// Under `muster/restart-strategy: in-place`, a small program runs each main container's command. The operator tells that
// wrapper what to do through an annotation on the pod, which the kubelet copies to a file. A pod keeps its wrapper when
// the operator is upgraded, so the format only gains optional fields.

import * as z from 'zod';
import { CHECKPOINT_SIGNALS } from './training-policy.ts';

/** On a pod. Its value is a `WrapperInstruction`, as JSON. */
export const WRAPPER_ANNOTATION = 'muster/wrapper-instruction';

const instruction = z.object({
  /** The attempt to run, or with `stop` the last one that must not run. */
  attempt: z.int().min(1),
  stop: z.literal(true).optional(),
  /** With `stop`, how long the processes get to exit before they are killed. */
  graceSeconds: z.int().min(0).optional(),
  /** It is sent in place of SIGTERM, whether the stop comes from `stop` or from the kubelet. */
  checkpointSignal: z.enum(CHECKPOINT_SIGNALS).optional(),
  /** An unfinished line of output, such as a progress bar, is ended once it is this old, so that it reaches the log. */
  endLinesAfterSeconds: z.int().min(1).optional(),
});

export type WrapperInstruction = Readonly<z.infer<typeof instruction>>;

/** Equal instructions give the same text. */
export function formatWrapperInstruction(value: WrapperInstruction): string {
  return JSON.stringify(value, Object.keys(instruction.shape));
}

/** Anyone who may edit the pod may have written the annotation. Anything but an instruction counts as absent. */
export function readWrapperInstruction(
  annotations: Readonly<Record<string, string>> | undefined,
): WrapperInstruction | undefined {
  const text = annotations?.[WRAPPER_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    return instruction.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
