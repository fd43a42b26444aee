import type { JobReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { percent } from '../format.ts';

export type Amounts = NonNullable<JobReport['time']>['seconds'];
export type Phase = keyof Amounts;

/** In the order in which they are drawn. */
export const PHASE_NAMES: Readonly<Record<Phase, string>> = {
  queued: 'Queued',
  starting: 'Starting',
  running: 'Running',
  stalled: 'Stalled',
  recovering: 'Recovering',
  unknown: 'Unknown',
};
export const PHASES = Object.keys(PHASE_NAMES) as Phase[];

export function PhaseName({ phase }: { phase: Phase }): VNode {
  return (
    <>
      <span class={`swatch ${phase}`} />
      {PHASE_NAMES[phase]}
    </>
  );
}

export function PhaseBar({ amounts }: { amounts: Amounts }): VNode {
  const spent = PHASES.filter((phase) => amounts[phase] > 0);
  const total = spent.reduce((sum, phase) => sum + amounts[phase], 0);
  const describe = (phase: Phase): string => `${PHASE_NAMES[phase]} ${percent(amounts[phase] / total)}`;
  return (
    <div class="bar" role="img" aria-label={spent.map(describe).join(', ') || 'No time yet'}>
      {spent.map((phase) => (
        <span
          key={phase}
          class={phase}
          title={describe(phase)}
          style={{ flexGrow: (100 * amounts[phase]) / total }}
        />
      ))}
    </div>
  );
}
