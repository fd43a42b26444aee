import { keepRecord, normal, type Notice, type Plan, timestamp, warning } from '@muster/controller-runtime';
import { type JobStatus, trainingRecord, type TrainingRecord } from '@muster/crd-schema';
import { counters, countJob } from '../counters.ts';
import type { Census } from '../pods/census.ts';
import { exitEvents } from '../pods/pod-events.ts';
import { account, lastIncident, withIncident } from '../recovery/history.ts';
import type { Scene } from '../scene.ts';
import { conditionsOf, type Counts, keepStatus, title } from '../status/status.ts';
import { failedPods, failureNotices, newlySucceeded } from './news.ts';
import type { Verdict } from './verdict.ts';

type Ending = Extract<Verdict, { kind: 'succeeded' | 'failed' }>;

/** Stores how the job ended, and nothing else: clean-up waits until that is safe. */
export function finish(scene: Scene, census: Census, verdict: Ending): Plan<JobStatus> {
  const { job, framework, status, recollection } = scene;
  const succeeded = verdict.kind === 'succeeded';
  const type = succeeded ? 'Succeeded' : 'Failed';
  const record = withEnding(scene, verdict);
  const message = `${title(job)} ${succeeded ? 'succeeded' : `failed because ${causeOf(record, verdict.limit)}`}.`;
  const culprits =
    succeeded || verdict.limit ? [] : verdict.failures.flatMap(({ member }) => member?.group ?? []);

  let conditions = conditionsOf(scene);
  if (
    framework.habits?.endsWithRunningEntry &&
    (succeeded || culprits.length > 0) &&
    !conditions.get('Running')
  ) {
    conditions = conditions.set('Running', `${title(job)} is running.`);
  }
  const counts = (replicaType: string): Counts => {
    const { active, ...ended } = census.counts(replicaType);
    return succeeded ? { ...ended, succeeded: ended.succeeded + active } : { ...ended, active };
  };

  const { newlySurvived, others } = failedPods(scene, census);
  const isAlarming = culprits.some(
    (group) => group.restartPolicy === 'ExitCode' || group.type === framework.habits?.warnsOfFailed,
  );
  const notices: Notice[] = [
    ...exitEvents(newlySucceeded(scene, census)),
    ...failureNotices(scene, [...newlySurvived, ...others]),
    ...(isAlarming ? [warning(`${job.kind}Failed`, message)] : []),
    normal(job.kind + type, message),
    countJob(succeeded ? counters.successful : counters.failed, framework.kind, job.namespace),
  ];
  const now = timestamp(scene.now);
  const times = { startTime: status.startTime ?? now, completionTime: now };
  return {
    ...(record !== recollection.record && { patch: keepRecord(trainingRecord, recollection, record).patch }),
    ...keepStatus(scene, { conditions: conditions.halted().set(type, message), counts, ...times }, notices),
  };
}

/** The cause is recorded, since clean-up may take the pods that show it. */
function withEnding({ job, recollection: { record }, now }: Scene, verdict: Ending): TrainingRecord {
  const [root, ...dragged] = verdict.kind === 'failed' ? verdict.failures : [];
  const limit = verdict.kind === 'failed' ? verdict.limit : undefined;
  return root
    ? withIncident(
        record,
        { failures: [root, ...dragged], action: 'Fail', scope: job.policy.restartScope, limit },
        now,
      )
    : record;
}

function causeOf(record: TrainingRecord, limit: string | undefined): string {
  const last = lastIncident(record);
  return [...(limit ? [limit] : []), ...(last?.action === 'Fail' ? [account(last)] : [])].join(': ');
}

/** Ends a job that never started, because its spec cannot be run. */
export function reject(scene: Scene, problems: string): Plan<JobStatus> {
  const { job, framework } = scene;
  const message = `${title(job)} is invalid: ${problems}`;
  const conditions = conditionsOf(scene).halted().set('Failed', message, 'True', 'FailedValidation');
  return keepStatus(scene, { conditions, counts: () => ({}), completionTime: timestamp(scene.now) }, [
    warning(`${job.kind}FailedValidation`, message),
    countJob(counters.failed, framework.kind, job.namespace),
  ]);
}
