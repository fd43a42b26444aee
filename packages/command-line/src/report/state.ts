import type { JobCondition } from '@muster/crd-schema';
import type { Outlook } from '@muster/diagnosis';
import { isTerminating } from '@muster/labels';
import type { JobWorkload, Workload } from '../cluster/workload.ts';
import { type Span, type Style, styled } from '../terminal/line.ts';

/**
 * The condition that is the job's state. Succeeded or Failed wins wherever it is in the list, because the Go
 * operator does not always put it last.
 */
export function conditionOf({ object }: JobWorkload): JobCondition | undefined {
  const met = object.status?.conditions?.filter(({ status }) => status === 'True') ?? [];
  return met.find(({ type }) => type === 'Succeeded' || type === 'Failed') ?? met.at(-1);
}

export function stateOf(workload: Workload): string {
  if (isTerminating(workload.object)) return 'Terminating';
  return (workload.type === 'job' ? conditionOf(workload)?.type : workload.object.status?.phase) || 'Pending';
}

export function outcomeOf(job: JobWorkload): 'Succeeded' | 'Failed' | undefined {
  const type = conditionOf(job)?.type;
  return type === 'Succeeded' || type === 'Failed' ? type : undefined;
}

const GOOD = /^(Running|Succeeded)$/;
const BAD = /Fail|Err|BackOff|OOM|Evict|Invalid|Unschedulable|Lost|Exceeded/;

/** Colours the state of a workload or a pod. */
export function stateSpan(state: string): Span {
  if (GOOD.test(state)) return styled('green', state);
  return styled(BAD.test(state) ? 'red' : 'yellow', state);
}

const OUTLOOK_STYLES: Readonly<Record<Outlook, Style>> = {
  fine: 'green',
  waiting: 'yellow',
  stuck: 'red',
  failed: 'red',
};

export const outlookSpan = (outlook: Outlook, text: string): Span => styled(OUTLOOK_STYLES[outlook], text);
