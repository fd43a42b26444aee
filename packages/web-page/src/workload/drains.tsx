import { DRAIN_STEPS, type DrainReport, plural, type ShuffleReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { age, sentence } from '../format.ts';
import { Card } from '../parts/card.tsx';
import { Facts } from '../parts/facts.tsx';

export function Drains({ service: { drains, upgrade, pendingChange } }: { service: ShuffleReport }): VNode {
  return (
    <>
      {pendingChange && (
        <Card title="A change has not reached the shuffle servers">
          <Facts
            layout="list"
            facts={{
              What: pendingChange.summary,
              'To deliver': (
                <>
                  {pendingChange.advice} <code>{pendingChange.command}</code>
                </>
              ),
            }}
          />
        </Card>
      )}
      <Card
        title="Drains"
        aside={
          upgrade && `${upgrade.type}: ${upgrade.done} of ${plural(upgrade.total, 'shuffle server')} done`
        }
      >
        {drains.length === 0 && <p class="muted">No shuffle server is being drained.</p>}
        {drains.map((drain) => (
          <Drain key={drain.pod} drain={drain} />
        ))}
      </Card>
    </>
  );
}

function Drain({ drain }: { drain: DrainReport }): VNode {
  const { pod, cause, step, since, waitingFor, applications, holders = [] } = drain;
  const at = DRAIN_STEPS.indexOf(step);
  const unnamed = holders.length > 0 ? (applications ?? 0) - holders.length : 0;
  const holderLines = holders.map(({ id, user, startedAt }) => (
    <div key={id}>
      <code>{id}</code>{' '}
      <span class="muted">
        {[user && `user ${user}`, startedAt && `started ${age(startedAt)} ago`].filter(Boolean).join(', ')}
      </span>
    </div>
  ));
  return (
    <article class="drain">
      <h3>{pod}</h3>
      <ol class="steps" aria-label="Steps">
        {(at < 0 ? [step] : DRAIN_STEPS).map((name, index) => (
          <li key={name} class={index < at ? 'past' : ''} aria-current={name === step ? 'step' : undefined}>
            {name}
          </li>
        ))}
      </ol>
      <Facts
        layout="list"
        facts={{
          'Waits for': waitingFor && sentence(waitingFor),
          Cause: cause,
          Began: `${age(since)} ago`,
          'Applications left': applications,
          'Held by': holders.length > 0 && [...holderLines, unnamed > 0 && `and ${unnamed} more`],
        }}
      />
    </article>
  );
}
