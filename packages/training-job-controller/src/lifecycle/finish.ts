import { normal, type Notice, type Plan, timestamp, warning } from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { counters, countJob } from '../counters.ts';
import type { Census } from '../pods/census.ts';
import { exitEvents } from '../pods/pod-events.ts';
import type { Scene } from '../scene.ts';
import { conditionsOf, type Counts, keepStatus, title } from '../status/status.ts';
import { failureNotices, newlySucceeded, newlySurvived } from './news.ts';
import { isSurvivable, type Verdict } from './verdict.ts';

/** Stores how the job ended, and nothing else: clean-up waits until that is safe. */
export function finish(
  scene: Scene,
  census: Census,
  verdict: Exclude<Verdict, { kind: 'continues' }>,
): Plan<JobStatus> {
  const { job, framework, status } = scene;
  const succeeded = verdict.kind === 'succeeded';
  const culprits = succeeded ? [] : verdict.culprits;
  const type = succeeded ? 'Succeeded' : 'Failed';
  const message = `${title(job)} ${succeeded ? 'succeeded' : `failed because ${verdict.cause}`}.`;

  let conditions = conditionsOf(scene);
  const endedByPods = succeeded || culprits.length > 0;
  if (framework.habits?.endsWithRunningEntry && endedByPods && !conditions.get('Running')) {
    conditions = conditions.set('Running', `${title(job)} is running.`);
  }
  const counts = (replicaType: string): Counts => {
    const { active, ...ended } = census.counts(replicaType);
    return succeeded ? { ...ended, succeeded: ended.succeeded + active } : { ...ended, active };
  };

  const unsurvivable = census.inState('failed', 'disrupted').filter((member) => !isSurvivable(scene, member));
  const isAlarming = culprits.some(
    ({ group }) => group.restartPolicy === 'ExitCode' || group.type === framework.habits?.warnsOfFailed,
  );
  const notices: Notice[] = [
    ...exitEvents(newlySucceeded(scene, census)),
    ...failureNotices(scene, [...newlySurvived(scene, census), ...unsurvivable]),
    ...(isAlarming ? [warning(`${job.kind}Failed`, message)] : []),
    normal(job.kind + type, message),
    countJob(succeeded ? counters.successful : counters.failed, framework.kind, job.namespace),
  ];
  const now = timestamp(scene.now);
  const times = { startTime: status.startTime ?? now, completionTime: now };
  return keepStatus(scene, { conditions: conditions.halted().set(type, message), counts, ...times }, notices);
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
