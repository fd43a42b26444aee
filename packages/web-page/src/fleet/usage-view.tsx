import type { TimeSplit, Usage, UsageReport } from '@muster/command-line/page';
import type { ComponentChildren, VNode } from 'preact';
import { count, hours, percent } from '../format.ts';
import { Card } from '../parts/card.tsx';
import { Notes, Unseen } from '../parts/notes.tsx';
import { PhaseBar, PhaseName, PHASES } from '../parts/phases.tsx';
import { NotLoaded, Placeholder } from '../parts/placeholder.tsx';
import { Staleness } from '../parts/staleness.tsx';
import { type Choices, linkTo, pathOf } from '../route.ts';
import type { Polled } from '../use-reply.ts';
import type { Choose } from '../use-route.ts';

const JOBS_SHOWN = 20;

interface Props {
  readonly usage: Polled<UsageReport>;
  readonly choices: Choices;
  readonly choose: Choose;
}

export function UsageView({ usage: { data, failure }, choices, choose }: Props): VNode {
  if (!data) return <NotLoaded failure={failure} />;
  const { jobs, namespaces, total, notes, unseen } = data;
  const isWall = choices.unit ? choices.unit === 'wall' : total.acceleratorSeconds.total === 0;
  const unit: keyof Usage = isWall ? 'seconds' : 'acceleratorSeconds';
  const byLoss = (a: Row, b: Row): number => b.split.lost - a.split.lost || b.split.total - a.split.total;
  const teams = namespaces.map(({ namespace, jobs: size, [unit]: split }) => ({
    key: namespace,
    name: <a href={linkTo('', { namespace })}>{namespace}</a>,
    beside: count(size),
    split,
  }));
  const losers = jobs.flatMap((job) => {
    const [key, split] = [pathOf(job), job[unit]];
    return split?.lost
      ? [{ key, name: <a href={linkTo(key)}>{job.name}</a>, beside: job.namespace, split }]
      : [];
  });
  const sum = { key: '', name: 'Total', beside: count(total.jobs), split: total[unit] };
  const units = (
    <select
      aria-label="Unit"
      value={isWall ? 'wall' : 'accelerator'}
      onChange={(event) => choose({ unit: event.currentTarget.value })}
    >
      <option value="accelerator">Accelerator-hours</option>
      <option value="wall">Hours of wall time</option>
    </select>
  );
  return (
    <>
      <h1 class="for-readers">Usage</h1>
      <Staleness failure={failure} />
      <Unseen unseen={unseen} />
      {jobs.length === 0 ? (
        <Placeholder title="No training jobs">
          A job's time is counted for as long as the job exists.
        </Placeholder>
      ) : (
        <Card title="By namespace" aside={units}>
          <UsageTable
            titles={['Namespace', 'Jobs']}
            rows={teams.sort(byLoss)}
            sum={teams.length > 1 ? sum : undefined}
          />
        </Card>
      )}
      {losers.length > 0 && (
        <Card
          title="Jobs that lost most"
          aside={losers.length > JOBS_SHOWN && `${JOBS_SHOWN} of ${count(losers.length)}`}
        >
          <UsageTable titles={['Job', 'Namespace']} rows={losers.sort(byLoss).slice(0, JOBS_SHOWN)} />
        </Card>
      )}
      <Notes notes={notes} />
    </>
  );
}

interface Row {
  readonly key: string;
  readonly name: ComponentChildren;
  readonly beside: string | undefined;
  readonly split: TimeSplit;
}

function UsageTable({
  titles,
  rows,
  sum,
}: {
  titles: [string, string];
  rows: Row[];
  sum?: Row | undefined;
}): VNode {
  const phases = PHASES.filter((phase) => phase !== 'unknown' || rows.some(({ split }) => split.unknown > 0));
  const line = ({ key, name, beside, split }: Row): VNode => (
    <tr key={key}>
      <th scope="row">{name}</th>
      <td class="wide-only">{beside}</td>
      <td class="split">
        <PhaseBar amounts={split} />
      </td>
      {phases.map((phase) => (
        <td key={phase} class={`number wide-only ${split[phase] ? '' : 'none'}`}>
          {hours(split[phase])}
        </td>
      ))}
      <td class={`number ${split.lost ? 'strong' : 'none'}`}>{hours(split.lost)}</td>
      <td class="number">{percent(split.runningShare)}</td>
    </tr>
  );
  return (
    <table class="usage">
      <thead>
        <tr>
          <th class="name">{titles[0]}</th>
          <th class="wide-only">{titles[1]}</th>
          <th class="split">Time</th>
          {phases.map((phase) => (
            <th key={phase} class="number wide-only">
              <PhaseName phase={phase} />
            </th>
          ))}
          <th class="number">Lost</th>
          <th class="number">% running</th>
        </tr>
      </thead>
      <tbody>{rows.map(line)}</tbody>
      {sum && <tfoot>{line(sum)}</tfoot>}
    </table>
  );
}
