import type { JobReport, WorkloadReply } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { age, clockTime, count, sentence } from '../format.ts';
import { Attempts } from '../job/attempts.tsx';
import { Defaults } from '../job/defaults.tsx';
import { TimeSpent } from '../job/time-spent.tsx';
import { Badge, toneOf } from '../parts/badge.tsx';
import { Facts } from '../parts/facts.tsx';
import { Unseen } from '../parts/notes.tsx';
import { NotLoaded } from '../parts/placeholder.tsx';
import { Staleness } from '../parts/staleness.tsx';
import { type Choices, linkTo, type WorkloadName } from '../route.ts';
import { type Failure, useReply } from '../use-reply.ts';
import type { Choose } from '../use-route.ts';
import { Cause } from './cause.tsx';
import { Drains } from './drains.tsx';
import { Log, LOG_ID } from './log.tsx';
import { firstToRead, nameOf } from './replica.ts';
import { Replicas } from './replicas.tsx';

interface Props {
  readonly name: WorkloadName;
  readonly choices: Choices;
  readonly choose: Choose;
}

export function WorkloadView({ name, choices, choose }: Props): VNode {
  const { data, failure } = useReply('/api/workload', { query: { ...name } });
  const isDeleted = failure?.status === 404;
  return (
    <>
      <div class="heading">
        <nav aria-label="Breadcrumb">
          <a href="#/">Fleet</a> / <a href={linkTo('', { namespace: name.namespace })}>{name.namespace}</a> /{' '}
          {data?.status.kind ?? name.kind}
        </nav>
        <h1>{name.name}</h1>
        {data &&
          (isDeleted ? (
            <Badge tone="absent">Deleted</Badge>
          ) : (
            <Badge tone={toneOf(data.why)}>{data.why.cause}</Badge>
          ))}
      </div>
      {data ? (
        <Details reply={data} failure={failure} name={name} choices={choices} choose={choose} />
      ) : (
        <NotLoaded failure={failure} />
      )}
    </>
  );
}

function Details({
  reply,
  failure,
  name,
  choices,
  choose,
}: Props & { reply: WorkloadReply; failure: Failure | undefined }): VNode {
  const { why, status, replicas } = reply;
  const job = reply.type === 'job' ? reply.status : undefined;
  const chosen = choices.replica ?? firstToRead(reply);
  const showLog = (replica: string | undefined, attempt?: number): void =>
    choose({ replica, attempt: attempt?.toString(), container: undefined, previous: undefined });
  const showKeptLog = (replica: string | undefined, attempt: number): void => {
    showLog(replica, attempt);
    document.getElementById(LOG_ID)?.focus();
  };
  return (
    <>
      <Facts
        layout="row"
        facts={{
          State: status.state,
          Ready: `${status.ready ?? '?'}/${status.wanted}`,
          Restarts: status.restarts,
          ...(job ? jobFacts(job) : { Created: ago(status.createdAt) }),
        }}
      />
      <Staleness failure={failure} />
      {status.damage && <p class="notice">{sentence(`${status.damage}, so its history cannot be shown`)}</p>}
      <Unseen unseen={[...why.unseen, ...(job?.unseen ?? [])]} />
      <div class={job ? 'columns' : 'stack'}>
        <div class="stack">
          <Cause why={why} error={why.error ?? job?.error} />
          {job && !job.damage && <Attempts job={job} showLog={showKeptLog} />}
          {reply.type === 'shuffle' && <Drains service={reply.status} />}
        </div>
        {job && (
          <div class="stack">
            <TimeSpent time={job.time} />
            <Defaults defaults={job.defaults} />
          </div>
        )}
      </div>
      <Replicas reply={reply} chosen={chosen} onChoose={showLog} />
      {chosen && (
        <Log
          name={name}
          job={job}
          replica={chosen}
          restarts={replicas.find((each) => nameOf(each) === chosen)?.restarts ?? 0}
          isDeleted={failure?.status === 404}
          choices={choices}
          choose={choose}
        />
      )}
    </>
  );
}

const ago = (time: string | undefined): VNode | undefined =>
  time ? (
    <time dateTime={time} title={clockTime(time)}>
      {age(time)} ago
    </time>
  ) : undefined;

function jobFacts({
  runtime,
  accelerators,
  createdAt,
  startedAt,
  finishedAt,
}: JobReport): Record<string, VNode | string | undefined> {
  return {
    Runtime: runtime,
    Accelerators: Object.entries(accelerators)
      .map(([resource, amount]) => `${count(amount)} ${resource}`)
      .join(', '),
    ...(startedAt ? { Started: ago(startedAt) } : { Created: ago(createdAt) }),
    Finished: ago(finishedAt),
  };
}
