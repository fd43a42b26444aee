import type { Outlook } from '@muster/command-line/page';
import type { ComponentChildren, VNode } from 'preact';

/** Each tone has a mark of its own as well as a colour. */
export type Tone = 'good' | 'done' | 'waiting' | 'bad' | 'absent';

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface Verdict {
  readonly cause: string;
  readonly outlook: Outlook;
}

export function toneOf({ cause, outlook }: Verdict): Tone {
  if (outlook === 'fine') return cause === 'Succeeded' ? 'done' : 'good';
  return outlook === 'waiting' ? 'waiting' : 'bad';
}
