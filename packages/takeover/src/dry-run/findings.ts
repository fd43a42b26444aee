import { RECORD_ANNOTATION, shuffleRecord } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded } from '@muster/labels';
import { type Finding, firstFew, risk, warning } from '../report.ts';
import { finalCondition, type Workload } from '../workloads.ts';
import type { DryRun, DryRunWrite } from './workload.ts';

const namesOf = (writes: readonly DryRunWrite[]): string[] => [...new Set(writes.map(({ name }) => name))];

/** The coordinators that get a new template. */
export function restartedCoordinators({ writes }: DryRun): string[] {
  return namesOf(
    writes.filter(
      ({ groupKind, fields }) => groupKind === 'Deployment.apps' && fields.includes('spec.template'),
    ),
  );
}

/** The risks and warnings that a dry run shows for the people who run the workload. */
export function findingsOf(workload: Workload, result: DryRun): Finding[] {
  const { title, group } = workload;
  const risks = group === 'shuffle' ? shuffleServiceRisks(result) : jobRisks(workload, result);
  const warnings = result.events.filter(({ type }) => type === 'Warning');
  return [
    ...risks.map((message) => risk(title, message)),
    ...warnings.map(({ reason, message }) => warning(title, `Muster would report ${reason}: ${message}`)),
  ];
}

function jobRisks({ object }: Workload, { writes, owner, isDeleted }: DryRun): string[] {
  if (isDeleted) return ['Muster would delete it with its pods, as its ttlSecondsAfterFinished has passed'];
  const ending = finalCondition(object) ? undefined : finalCondition(owner);
  if (ending?.type === 'Failed') return [`Muster would end it at once: ${ending.message}`];
  // The job would succeed, and any pods that are then deleted are those that its cleanPodPolicy names.
  if (ending) return [];

  const lost = writes.filter(
    ({ verb, groupKind, fields, before }) =>
      groupKind === 'Pod' &&
      (verb === 'delete' || fields.includes('spec.activeDeadlineSeconds')) &&
      !(finalCondition(object) && before && hasEnded(before as Pod)),
  );
  const rekeyed = writes.filter(
    ({ groupKind, fields }) => groupKind === 'Secret' && fields.some((field) => field.startsWith('data')),
  );
  return [
    ...(lost.length > 0 ? [`Muster would restart or stop ${firstFew(namesOf(lost))}`] : []),
    ...namesOf(rekeyed).map(
      (name) => `Muster would put a new key pair into the Secret ${name}, which lacks a key`,
    ),
  ];
}

function shuffleServiceRisks({ writes, owner }: DryRun): string[] {
  const { annotations, uid } = owner.metadata;
  const parsed = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const { drains = [], upgrade = undefined } = parsed.kind === 'valid' ? parsed.record : {};
  const deleted = (groupKind: string): string[] =>
    namesOf(writes.filter((write) => write.verb === 'delete' && write.groupKind === groupKind));
  const servers = [...new Set([...drains.map(({ pod }) => pod), ...deleted('Pod')])];
  const surplus = deleted('Deployment.apps');
  const isScaled = writes.some(
    ({ groupKind, fields }) => groupKind === 'StatefulSet.apps' && fields.includes('spec.replicas'),
  );
  const { status } = owner as { status?: { phase?: string; reason?: string } };
  return [
    status?.phase === 'Failed' && `Muster would refuse it: ${status.reason}`,
    upgrade && `Muster would carry out its ${upgrade.type}; let that finish first`,
    servers.length > 0 && `Muster would drain and remove ${firstFew(servers)}`,
    isScaled && 'Muster would change the number of its shuffle servers',
    surplus.length > 0 && `Muster would delete ${firstFew(surplus)}, beyond spec.coordinator.count`,
  ].filter((message) => typeof message === 'string');
}
