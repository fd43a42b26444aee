import type { JobReport, LogReply } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { clockTime, count } from '../format.ts';
import { Card } from '../parts/card.tsx';
import type { Choices, WorkloadName } from '../route.ts';
import { useReply } from '../use-reply.ts';
import type { Choose } from '../use-route.ts';

export const LOG_ID = 'log';

interface Props {
  readonly name: WorkloadName;
  readonly job: JobReport | undefined;
  readonly replica: string;
  /** Those of the replica's containers. */
  readonly restarts: number;
  readonly isDeleted: boolean;
  readonly choices: Choices;
  readonly choose: Choose;
}

export function Log({ name, job, replica, restarts, isDeleted, choices, choose }: Props): VNode {
  const { attempt, container, previous } = choices;
  const query = { ...name, replica, attempt, container, previous };
  const source = JSON.stringify(query);
  // Only the end of a log is read, so new lines would push away those that the user has scrolled up to.
  const [heldSource, hold] = useState<string>();
  const isHeld = heldSource === source;
  const { data, failure } = useReply('/api/log', {
    query,
    isPaused: isHeld || isDeleted,
    everyMs: attempt || job?.finishedAt ? 5000 : 1000,
  });

  // The controls stay while another log loads, so that the one that the user has just changed keeps the focus.
  const latest = useRef(data);
  latest.current = data ?? latest.current;

  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!isHeld) pane.current?.scrollTo({ top: pane.current.scrollHeight });
  }, [data, isHeld]);
  const onScroll = ({
    currentTarget: { scrollHeight, scrollTop, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void => hold(scrollHeight - scrollTop - clientHeight > 8 ? source : undefined);

  const controls = (
    <>
      {isHeld && !data?.attempt && <button onClick={() => hold(undefined)}>Paused. Follow again</button>}
      <Sources log={latest.current} job={job} restarts={restarts} choices={choices} choose={choose} />
    </>
  );
  return (
    <Card title={`Log of ${replica}`} aside={controls}>
      <div
        id={LOG_ID}
        class="log"
        ref={pane}
        role="group"
        aria-label="Log lines"
        tabIndex={0}
        onScroll={onScroll}
      >
        {data?.lines.map(({ stamp, text }) => (
          <div>
            <time dateTime={stamp}>{clockTime(stamp)}</time>
            <span>{text}</span>
          </div>
        ))}
        {!data?.lines.length && (
          <p class="muted">{data ? whyEmpty(data) : (failure?.message ?? 'Loading…')}</p>
        )}
      </div>
      {data?.isCut && (
        <p class="caption muted">
          {data.attempt && !data.container ? (
            `This is only the end of the log of attempt ${data.attempt}, which the operator kept.`
          ) : (
            <span>
              These are the last {count(data.lines.length)} lines. For all of them, use{' '}
              <code>kubectl muster logs</code>.
            </span>
          )}
        </p>
      )}
    </Card>
  );
}

function whyEmpty({ problem, attempt }: LogReply): string {
  return problem
    ? `No log${attempt ? ` of attempt ${attempt}` : ''}: ${problem}.`
    : 'It has written nothing yet.';
}

type SourcesProps = Pick<Props, 'job' | 'restarts' | 'choices' | 'choose'> & {
  readonly log: LogReply | undefined;
};

function Sources({ log, job, restarts, choices, choose }: SourcesProps): VNode {
  const { keptLogs = [], history = [] }: Partial<JobReport> = job ?? {};
  // The pods that a restart has kept may still have the lines of the attempt before it.
  const inPods = history.filter(({ keepsPods }) => keepsPods).map((each) => each.attempt);
  const { kept = [], containers = [], replica } = log ?? {};
  const { attempt, previous, container = log?.container } = choices;
  const attempts = new Set([
    ...[...keptLogs, ...inPods].sort((a, b) => a - b).map(String),
    ...(attempt ? [attempt] : []),
  ]);
  const chooseRun = (value: string): void =>
    choose({
      previous: value === 'previous' ? 'true' : undefined,
      attempt: attempts.has(value) ? value : undefined,
    });
  return (
    <>
      {kept
        .filter((other) => other !== replica)
        .map((other) => (
          <button key={other} onClick={() => choose({ replica: other })}>
            Kept log of {other}
          </button>
        ))}
      {containers.length > 1 && (
        <select
          aria-label="Container"
          value={container}
          onChange={(event) => choose({ container: event.currentTarget.value })}
        >
          {containers.map((each) => (
            <option key={each} value={each}>
              {each}
            </option>
          ))}
        </select>
      )}
      {(attempts.size > 0 || restarts > 0 || previous) && (
        <select
          aria-label="Run"
          value={attempt ?? (previous ? 'previous' : '')}
          onChange={(event) => chooseRun(event.currentTarget.value)}
        >
          <option value="">Latest</option>
          {(restarts > 0 || previous) && <option value="previous">Before the last restart</option>}
          {[...attempts].reverse().map((each) => (
            <option key={each} value={each}>
              Attempt {each}
              {inPods.includes(Number(each)) ? '' : ' (kept)'}
            </option>
          ))}
        </select>
      )}
    </>
  );
}
