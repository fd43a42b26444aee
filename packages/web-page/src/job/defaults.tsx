import type { JobReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { Card } from '../parts/card.tsx';

const UNUSED = { SetByJob: 'the job sets its own', Elastic: 'the job is elastic' };

export function Defaults({ defaults }: Pick<JobReport, 'defaults'>): VNode {
  return (
    <Card title="Defaults">
      {!defaults?.length && (
        <p class="muted">
          {defaults
            ? 'The job started with none.'
            : 'None are on record. They are stored when a job first starts.'}
        </p>
      )}
      <dl class="defaults">
        {defaults?.map(({ key, value, source, unusedBecause }) => (
          <div key={`${source} ${key}`} class={unusedBecause && 'unused'}>
            <dt>
              {key}
              <small>
                from the {source}
                {unusedBecause && `; unused, as ${UNUSED[unusedBecause]}`}
              </small>
            </dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
