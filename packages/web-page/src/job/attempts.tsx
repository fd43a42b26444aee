import { formatDuration, type JobReport, plural } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { clockTime, sentence } from '../format.ts';
import { Badge, type Tone } from '../parts/badge.tsx';
import { Card } from '../parts/card.tsx';
import { PhaseName } from '../parts/phases.tsx';
import { nameOf } from '../workload/replica.ts';
import { type Attempt, attemptsOf, type Incident } from './timeline.ts';

interface Props {
  readonly job: JobReport;
  showLog(replica: string | undefined, attempt: number): void;
}

const STATE_TONES: Readonly<Record<string, Tone>> = { Running: 'good', Succeeded: 'done', Failed: 'bad' };

export function Attempts({ job, showLog }: Props): VNode {
  const attempts = attemptsOf(job, Date.now());
  const [first, last] = [attempts[0], attempts.at(-1)];
  if (!first || !last)
    return (
      <Card title="Attempts">
        <p class="muted">The job has not started.</p>
      </Card>
    );
  const [from, to] = [first.start ?? first.end, last.end];
  const share = (ms: number): string => `${(100 * Math.max(0, ms)) / Math.max(1, to - from)}%`;

  function entry(attempt: Attempt): VNode {
    const { number, end, start = end, recoveredAt = end, incident, dropped } = attempt;
    return (
      <li key={number}>
        {dropped > 0 && <p class="dropped muted">{plural(dropped, 'attempt')} no longer on record</p>}
        <h3>Attempt {number}</h3>
        <div class="lane" aria-hidden="true">
          <span style={{ width: share(start - from) }} />
          {recoveredAt > start && <span class="recovering" style={{ width: share(recoveredAt - start) }} />}
          {end > recoveredAt && <span class="attempt" style={{ width: share(end - recoveredAt) }} />}
          {incident && <span class="end" />}
        </div>
        <div class="outcome">
          {incident ? (
            <Badge tone={incident.reason === 'Requested' ? 'waiting' : 'bad'}>{incident.reason}</Badge>
          ) : (
            <Badge tone={job.crashLooping.length > 0 ? 'bad' : (STATE_TONES[job.state] ?? 'waiting')}>
              {job.crashLooping.length > 0 ? 'CrashLoop' : job.state}
            </Badge>
          )}
          <span class="muted">{describeTimes(attempt, !incident && !job.finishedAt)}</span>
          {(incident?.keepsPods ?? job.keptLogs?.includes(number)) && (
            <button class="link" onClick={() => showLog(incident?.first && nameOf(incident.first), number)}>
              Log of attempt {number}
            </button>
          )}
        </div>
        {incident && <Ending incident={incident} />}
      </li>
    );
  }

  return (
    <Card
      title="Attempts"
      aside={
        attempts.length > 1 && (
          <span>
            <PhaseName phase="recovering" />
          </span>
        )
      }
    >
      <div class="axis">
        <time>{clockTime(from)}</time>
        <time>{job.finishedAt ? clockTime(to) : 'now'}</time>
      </div>
      <ol class="attempts">{attempts.map(entry)}</ol>
    </Card>
  );
}

function describeTimes({ start, recoveredAt, end }: Attempt, isUnderWay: boolean): string {
  return [
    !isUnderWay && `at ${clockTime(end)}`,
    start !== undefined &&
      `${isUnderWay ? 'began' : 'after'} ${formatDuration(end - start)}${isUnderWay ? ' ago' : ''}`,
    start &&
      recoveredAt &&
      recoveredAt > start &&
      recoveredAt < end &&
      `${formatDuration(recoveredAt - start)} to recover`,
  ]
    .filter(Boolean)
    .join(', ');
}

function Ending({ incident }: { incident: Incident }): VNode {
  const { summary, error, others, action, scope, inPlace, keepsPods, recreatedBecause, limit } = incident;
  const restarted = scope === 'job' ? 'the whole job' : inPlace ? 'the container' : 'the pod';
  const sentences = [
    summary,
    others?.count && `${plural(others.count, 'other replica')} failed after it`,
    action === 'Fail'
      ? `the job failed${limit ? ` because ${limit}` : ''}`
      : incident.tolerated
        ? 'the job went on without the pod'
        : `${restarted} was restarted${keepsPods ? ' in place, keeping its healthy pods' : ''}${action === 'RestartFree' ? ', without counting against backoffLimit' : ''}`,
    recreatedBecause && `all pods were re-created, because ${recreatedBecause}`,
  ];
  return (
    <div class="ending">
      <p>{sentences.flatMap((each) => (each ? sentence(each) : [])).join(' ')}</p>
      {error && !summary.includes(error.text) && <pre>{error.text}</pre>}
    </div>
  );
}
