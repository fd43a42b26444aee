import { formatDuration, type JobReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { hours, percent } from '../format.ts';
import { Card } from '../parts/card.tsx';
import { Notes } from '../parts/notes.tsx';
import { PhaseBar, PhaseName, PHASES } from '../parts/phases.tsx';

const TITLE = 'Where the time went';

export function TimeSpent({ time }: Pick<JobReport, 'time'>): VNode {
  if (!time)
    return (
      <Card title={TITLE}>
        <p class="muted">Not known, because the job's record cannot be read.</p>
      </Card>
    );
  const { seconds, acceleratorSeconds, wallSeconds } = time;
  const isWeighted = PHASES.some((phase) => acceleratorSeconds[phase] > 0);
  return (
    <Card title={TITLE} aside={formatDuration(wallSeconds * 1000)}>
      <PhaseBar amounts={seconds} />
      <table class="plain">
        <thead>
          <tr>
            <th>Phase</th>
            <th class="number">Time</th>
            <th class="number">Share</th>
            {isWeighted && (
              <th class="number" title="Accelerator-hours">
                Accel. h
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {PHASES.filter((phase) => seconds[phase] > 0 || phase === time.phase).map((phase) => (
            <tr key={phase}>
              <th scope="row">
                <PhaseName phase={phase} />
                {phase === time.phase && <span class="muted"> (now)</span>}
              </th>
              <td class="number">{formatDuration(seconds[phase] * 1000)}</td>
              <td class="number">{percent(wallSeconds ? seconds[phase] / wallSeconds : undefined)}</td>
              {isWeighted && <td class="number">{hours(acceleratorSeconds[phase])}</td>}
            </tr>
          ))}
        </tbody>
      </table>
      <Notes
        notes={[
          'Work lost since a checkpoint is not known, and counts as running.',
          seconds.unknown > 0 && 'Unknown is time from before the operator kept accounts of this job.',
        ]}
      />
    </Card>
  );
}
