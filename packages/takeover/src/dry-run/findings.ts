import { RECORD_ANNOTATION, shuffleRecord } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { type Finding, risk, some, warning } from '../report.ts';
import { endingOf, hasEnded, type Workload } from '../workloads.ts';
import type { Rehearsal, Tried } from './rehearse.ts';

const namesOf = (writes: readonly Tried[]): string[] => [...new Set(writes.map(({ name }) => name))];

/** The coordinators that get a new template. */
export function restartedCoordinators({ writes }: Rehearsal): string[] {
  return namesOf(
    writes.filter(({ kind, fields }) => kind === 'Deployment' && fields.includes('spec.template')),
  );
}

/** What a rehearsal means for whoever runs the workload. */
export function effectsOf(workload: Workload, rehearsal: Rehearsal): Finding[] {
  const { title, group } = workload;
  const harms = group === 'training' ? jobHarms(workload, rehearsal) : serviceHarms(rehearsal);
  const complaints = rehearsal.standing.filter(({ type }) => type === 'Warning');
  return [
    ...harms.map((message) => risk(title, message)),
    ...complaints.map(({ reason, message }) => warning(title, `Muster would report ${reason}: ${message}`)),
  ];
}

function jobHarms({ object }: Workload, { writes, outcome, isDeleted }: Rehearsal): string[] {
  if (isDeleted) return ['Muster would delete it with its pods, as its ttlSecondsAfterFinished has passed'];
  const ending = endingOf(object) ? undefined : endingOf(outcome);
  if (ending?.type === 'Failed') return [`Muster would end it at once: ${ending.message}`];
  // Its clean-up is what the job asked for.
  if (ending) return [];

  const lost = writes.filter(
    ({ verb, kind, fields, before }) =>
      kind === 'Pod' &&
      (verb === 'delete' || fields.includes('spec.activeDeadlineSeconds')) &&
      !(endingOf(object) && before && hasEnded(before as Pod)),
  );
  return lost.length > 0 ? [`Muster would restart or stop ${some(namesOf(lost))}`] : [];
}

function serviceHarms({ writes, outcome }: Rehearsal): string[] {
  const { annotations, uid } = outcome.metadata;
  const parsed = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const { drains = [], upgrade = undefined } = parsed.kind === 'valid' ? parsed.record : {};
  const deleted = (kind: string): string[] =>
    namesOf(writes.filter((write) => write.verb === 'delete' && write.kind === kind));
  const servers = [...new Set([...drains.map(({ pod }) => pod), ...deleted('Pod')])];
  const surplus = deleted('Deployment');
  const isScaled = writes.some(
    ({ kind, fields }) => kind === 'StatefulSet' && fields.includes('spec.replicas'),
  );
  const { status } = outcome as { status?: { phase?: string; reason?: string } };
  return [
    status?.phase === 'Failed' && `Muster would refuse it: ${status.reason}`,
    upgrade && `Muster would carry out its ${upgrade.type}; let that finish first`,
    servers.length > 0 && `Muster would drain and remove ${some(servers)}`,
    isScaled && 'Muster would change the number of its servers',
    surplus.length > 0 && `Muster would delete ${some(surplus)}, beyond spec.coordinator.count`,
  ].filter((harm) => typeof harm === 'string');
}
