import { combine, keepRecord, normal, type Plan, timestamp } from '@muster/controller-runtime';
import { type JobStatus, trainingRecord } from '@muster/crd-schema';
import { markByName, withMarks } from '../record/marks.ts';
import type { Scene } from '../scene.ts';
import { conditionsOf, keepStatus, title } from '../status/status.ts';
import { tearDown } from './tear-down.ts';

/** The status is stored before any pod goes, so whatever is found at the resume is known to be left from here. */
export function suspend(scene: Scene): Plan<JobStatus> {
  const { job, status, recollection } = scene;
  const message = `${title(job)} is suspended.`;
  let conditions = conditionsOf(scene);
  const notices = conditions.isTrue('Suspended') ? [] : [normal(`${job.kind}Suspended`, message)];
  for (const type of ['Running', 'Restarting'] as const) {
    if (conditions.isTrue(type)) conditions = conditions.set(type, message, 'False', 'Suspended');
  }

  const counts = (type: string) => {
    const { succeeded = 0, failed = 0 } = status.replicaStatuses?.[type] ?? {};
    // The status may have been put off, but the record never is.
    const recorded = [...(recollection.record.succeeded.get(type) ?? [])].length;
    return { succeeded: Math.max(succeeded, recorded), failed };
  };
  const { patch, standing = [] } = keepRecord(trainingRecord, recollection, recollection.record);
  return {
    patch,
    ...keepStatus(scene, { conditions: conditions.set('Suspended', message), counts }, notices),
    ...combine({ standing }, tearDown(scene, 'All')),
  };
}

const FRESH_START = { notBefore: undefined, streak: undefined, restartedAt: undefined, isUp: undefined };

/** Only records the fresh start. The next pass builds the pods, from the templates as they are then. */
export function resume(scene: Scene): Plan<JobStatus> {
  const { job, pods, observed, sources, recollection } = scene;
  const message = `${title(job)} is resumed.`;
  const leftovers = [
    ...[...pods.slots].flatMap(([type, slots]) => [...slots].map(([index, pod]) => ({ type, index, pod }))),
    // The next pass may find these in a slot again, or be shown them once more.
    ...[...pods.surplus, ...observed.departed(sources.pods)].flatMap((pod) => markByName(job, pod)),
  ];
  const conditions = conditionsOf(scene).set('Suspended', message, 'False', 'Resumed');
  return {
    ...keepRecord(
      trainingRecord,
      recollection,
      withMarks(
        { ...recollection.record, ...FRESH_START },
        { succeeded: [], replacing: [], removing: leftovers },
      ),
    ),
    ...keepStatus(scene, { conditions, counts: () => ({}), startTime: timestamp(scene.now) }, [
      normal(`${job.kind}Resumed`, message),
    ]),
  };
}
