import { type Incident, trainingRecord, type WrapperInstruction } from '@muster/crd-schema';
import { hasLauncherJob } from '@muster/diagnosis';
import { earlierLaunchers } from '../cluster/pods.ts';
import { nameOf, type ReplicaRef } from '../cluster/replica-filter.ts';
import type { Replica } from '../cluster/replica.ts';
import { type JobWorkload, labelOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { type JobReport, reportJob } from '../report/job.ts';
import { settingsOf } from '../report/job-settings.ts';
import { recordOf } from '../report/record.ts';
import { outcomeOf } from '../report/state.ts';
import { styled } from '../terminal/line.ts';
import { someOf } from '../terminal/text.ts';
import { endOf } from './entries.ts';
import { type KeptLog, keptEntries, type KeptLogs, readKeptLogs } from './kept-logs.ts';
import { attemptEndedBy } from './launcher-pods.ts';
import type { LogMerger } from './merger.ts';
import { attemptsHint, whyNotKept } from './missing-log.ts';
import { CRASHED_RUN_LOST } from './wrapped-log.ts';

export interface AttemptLogsOptions {
  readonly container?: string | undefined;
  readonly since?: number | undefined;
  readonly tail?: number | undefined;
  /** Picks the replicas asked for. */
  filter<T extends ReplicaRef>(replicas: readonly T[]): T[];
}

/** Whether the kubelet has restarted the container since this failure. Only the kept log then shows the failure. */
function hasRunAgain(
  { metadata, containers }: Replica,
  { pod, container, at }: NonNullable<Incident['first']>,
): boolean {
  const { restarts, startedAt } = containers.find(({ name }) => name === container) ?? {};
  return metadata.name === pod && !!restarts && Date.parse(startedAt ?? '') >= Date.parse(at ?? '');
}

/** The kept logs of a job's attempts, as one run of `logs` selects them. The ConfigMap is read when it is first needed. */
export class AttemptLogs {
  readonly #context: Context;
  readonly #job: JobWorkload;
  readonly #options: AttemptLogsOptions;
  readonly #report: JobReport;
  #kept: Promise<KeptLogs> | undefined;

  constructor(context: Context, job: JobWorkload, options: AttemptLogsOptions) {
    this.#context = context;
    this.#job = job;
    this.#options = options;
    this.#report = reportJob(job, undefined);
  }

  /** The number of the attempt that ended the job, if the job has ended. */
  get final(): number | undefined {
    return outcomeOf(this.#job) && this.#report.attempt;
  }

  /** Whether the pods that exist now run, or ran, this attempt. */
  isInPods(attempt: number): boolean {
    const { record, damage } = recordOf(trainingRecord, this.#job);
    // During a whole-job restart the attempt's number has gone up already, but the pods are still the old ones.
    return attempt === this.#report.attempt && !damage && !record.restarting;
  }

  /** Whether pods that ran this attempt may have been kept by a restart in place, or have yet to be re-created. */
  mayHaveKeptPods(attempt: number): boolean {
    const { history, attempt: current } = this.#report;
    const isInPlace = settingsOf(this.#job).policy.restartStrategy === 'in-place';
    return attempt <= current && (isInPlace || history.some(({ keepsPods }) => keepsPods));
  }

  /** The number by which a wrapper knows this attempt. A failure that restarts nothing raises only the job's number. */
  numberIn({ attempt: told, stop }: WrapperInstruction, attempt: number): number {
    return this.isInPods(attempt) && !stop ? told : attempt;
  }

  /** Of the job's pods that have no wrapper, those whose logs are of this attempt. */
  podsOf(attempt: number, replicas: readonly Replica[]): Replica[] {
    const earlier = earlierLaunchers(replicas);
    const { first } = this.#incident(attempt) ?? {};
    return replicas.filter((replica) => {
      if (first && hasRunAgain(replica, first)) return false;
      const isOfLauncherJob = replica.type === 'launcher' && hasLauncherJob(this.#job.kind);
      const ended = isOfLauncherJob ? attemptEndedBy(replica, this.#report.history) : undefined;
      return ended === undefined ? this.isInPods(attempt) && !earlier.includes(replica) : ended === attempt;
    });
  }

  /** Adds the attempt's kept logs to the merger, but not those of `except`. Resolves to whether there were any. */
  async addTo(merger: LogMerger, attempt: number, except: readonly ReplicaRef[] = []): Promise<boolean> {
    const { since, tail } = this.#options;
    const excepted = new Set(except.map(nameOf));
    const logs = (await this.#chosen()).filter(
      (log) => log.attempt === attempt && !excepted.has(nameOf(log)),
    );
    const { problem } = await this.#read();
    const first = this.#incident(attempt)?.first;
    const failed = first
      ? this.#options.filter([{ type: first.type.toLowerCase(), index: first.index }])
      : [];
    // With no pods at all, the caller reports the problem as an error.
    if (problem && except.length > 0 && failed.some((replica) => !excepted.has(nameOf(replica))))
      this.#context.output.warn(`the pod that failed first is gone, and ${problem}`);
    if (logs.length === 0 || this.#otherContainer(attempt)) return false;
    const from = since ? this.#context.now() - since : undefined;
    for (const log of logs) merger.add(log, endOf(await keptEntries(log), from, tail));
    const whose = someOf(logs.map(nameOf), 4);
    this.#context.output.note(
      styled(
        'dim',
        `Attempt ${attempt}: of ${whose}, this is only the end of the log, which the operator kept.`,
      ),
    );
    return true;
  }

  /** Adds the last incident's kept logs for those of `all` whose pods have lost them, and warns of any that has none. */
  async replaceLost(merger: LogMerger, lost: readonly Replica[], all: readonly Replica[]): Promise<void> {
    const attempt = this.#report.history.at(-1)?.attempt ?? 1;
    await this.addTo(
      merger,
      attempt,
      all.filter((each) => !lost.includes(each)),
    );
    const kept = (await this.#chosen()).filter((log) => log.attempt === attempt).map(nameOf);
    const missing = lost.map(nameOf).filter((name) => !kept.includes(name));
    if (missing.length > 0)
      this.#context.output.warn(`no log from ${someOf(missing, 3)}: ${CRASHED_RUN_LOST}`);
  }

  /** The error for an attempt of which there is nothing to print. */
  async missing(attempt: number): Promise<CommandError> {
    const { logs, problem } = await this.#read();
    const start = `no log of attempt ${attempt} of ${labelOf(this.#job)}`;
    if (problem) return new CommandError(`${start}: ${problem}`);
    const chosen = await this.#chosen();
    const container = chosen.some((log) => log.attempt === attempt) && this.#otherContainer(attempt);
    const why = container
      ? `the operator kept only that of the container ${container}`
      : whyNotKept(this.#report, attempt, logs);
    const hint = attemptsHint(chosen.filter((log) => log.attempt !== attempt));
    return new CommandError(`${start}: ${why}${hint}`, ExitCode.notFound);
  }

  /** What to add to a message that says that there are no pods. */
  async hint(): Promise<string> {
    const last = this.#report.history.at(-1);
    if (!last) return '';
    const { logs, problem } = await this.#read();
    if (problem) return `; --attempt would show a kept log, but ${problem}`;
    const why = whyNotKept(this.#report, last.attempt, logs);
    return attemptsHint(await this.#chosen()) || `; --attempt ${last.attempt} has no log either: ${why}`;
  }

  /** The container whose log was kept, if the user asked for another. */
  #otherContainer(attempt: number): string | undefined {
    const kept = this.#incident(attempt)?.first?.container ?? this.#job.kind.mainContainer;
    return (this.#options.container ?? kept) === kept ? undefined : kept;
  }

  #incident(attempt: number): Incident | undefined {
    return this.#report.history.find((each) => each.attempt === attempt);
  }

  async #chosen(): Promise<KeptLog[]> {
    return this.#options.filter((await this.#read()).logs);
  }

  #read(): Promise<KeptLogs> {
    return (this.#kept ??= readKeptLogs(this.#context, this.#job));
  }
}
