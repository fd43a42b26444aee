import {
  RECORD_ANNOTATION,
  ShuffleAnnotation,
  shuffleRecord,
  type ShuffleService,
  TrainingAnnotation,
  trainingRecord,
  type TrainingRecord,
  WRAPPER_ANNOTATION,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded, replicaIndexOf, replicaTypeOf } from '@muster/labels';
import type { OldDeployment } from '../installation/old.ts';
import { type Finding, firstFew, risk, warning } from '../report.ts';
import { finalCondition, type Workload } from '../workloads.ts';
import { mpiJobRollbackRisks } from './mpi-operator.ts';
import { checkRecordVersion } from './record-version.ts';
import { isReconciledBy } from './scope.ts';

/** The risks and warnings for one workload if the Go operators take it back. */
export function checkRollback(
  workload: Workload,
  pods: readonly Stored<Pod>[],
  old: readonly OldDeployment[],
): Finding[] {
  const { title, group, object } = workload;
  const asRisks = (messages: (string | false)[]): Finding[] =>
    messages.filter((message) => typeof message === 'string').map((message) => risk(title, message));
  const mpiRisks = group === 'mpi' ? mpiJobRollbackRisks(workload, pods) : [];
  if (finalCondition(object)) return asRisks(mpiRisks);
  if (!old.some((each) => isReconciledBy(each, workload))) return [risk(title, 'it would have no operator')];

  const risks = group === 'shuffle' ? shuffleServiceRisks(workload, old) : jobRisks(workload, pods);
  const { installation, namespace } = (group !== 'shuffle' && jobRecordOf(workload).defaults) || {};
  const ignored = Object.keys({ ...installation, ...namespace, ...object.metadata.annotations }).filter(
    (key) =>
      key.startsWith('muster/') && key !== RECORD_ANNOTATION && key !== TrainingAnnotation.restartRequested,
  );
  return [
    ...asRisks([...risks, ...mpiRisks]),
    ...checkRecordVersion(workload),
    ...(ignored.length > 0 ? [warning(title, `the Go operator ignores ${ignored.join(', ')}`)] : []),
  ];
}

function jobRecordOf({ object: { metadata } }: Workload): TrainingRecord {
  const parsed = trainingRecord.parse(metadata.annotations?.[RECORD_ANNOTATION], metadata.uid);
  return parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(metadata.uid);
}

function jobRisks(workload: Workload, pods: readonly Stored<Pod>[]): (string | false)[] {
  const { resource } = workload;
  const record = jobRecordOf(workload);
  const withSucceededPod = new Set(
    pods
      .filter(({ status }) => status?.phase === 'Succeeded')
      // The launcher of an MPIJob v2beta1 has no index of its own, and is at 0 in the record.
      .map((pod) => `${replicaTypeOf(pod)}-${replicaIndexOf(pod) ?? 0}`),
  );
  const onlyInRecord = [...record.succeeded]
    .flatMap(([type, indexes]) => [...indexes].map((index) => `${type.toLowerCase()}-${index}`))
    .filter((replica) => !withSucceededPod.has(replica));
  const sharesService = pods.some(
    (pod) => !hasEnded(pod) && pod.metadata.annotations?.[TrainingAnnotation.services] === 'per-job',
  );
  return [
    resource.kind === 'MXJob' && 'it would have no operator under training-operator 1.9, which has no MXJob',
    sharesService &&
      `its pods find each other through one Service (${TrainingAnnotation.services}: per-job), so they could not reach a pod that the Go operator replaces`,
    pods.some((pod) => !hasEnded(pod) && pod.metadata.annotations?.[WRAPPER_ANNOTATION] !== undefined) &&
      wrapperRisk(workload),
    (record.restarting === true || record.replacing.size > 0) &&
      'Muster is restarting its pods, and the Go operator may take those for a failure; wait until it runs',
    onlyInRecord.length > 0 &&
      `only Muster's record says that ${firstFew(onlyInRecord)} succeeded, so the Go operator would run that again or count a failure`,
  ];
}

/** The strategy may be a default in the job's record, so the fix sets the annotation rather than removing it. */
function wrapperRisk({ resource, object: { metadata } }: Workload): string {
  const job = `-n ${metadata.namespace} ${resource.kind.toLowerCase()}/${metadata.name}`;
  return (
    'its pods restart in place, so after a crash they would wait for ever for an instruction that only Muster gives; ' +
    `first run 'kubectl annotate ${job} --overwrite ${TrainingAnnotation.restartStrategy}=recreate' and 'kubectl muster restart ${job}'`
  );
}

function shuffleServiceRisks({ object }: Workload, old: readonly OldDeployment[]): (string | false)[] {
  const { metadata, spec } = object as Stored<ShuffleService>;
  const parsed = shuffleRecord.parse(metadata.annotations?.[RECORD_ANNOTATION], metadata.uid);
  const { drains, upgrade } = parsed.kind === 'valid' ? parsed.record : shuffleRecord.empty(metadata.uid);
  const wouldCancel = 'which a rollback would cancel; let it finish first';
  return [
    !old.some(({ program }) => program === 'rss-webhook') &&
      'no rss-webhook would take over, so its shuffle servers could be neither deleted nor upgraded',
    drains.length > 0 && `Muster is draining ${firstFew(drains.map(({ pod }) => pod))}, ${wouldCancel}`,
    upgrade !== undefined && `a ${upgrade.type} is under way, ${wouldCancel}`,
    metadata.annotations?.[ShuffleAnnotation.coordinatorPodPatch] !== undefined &&
      spec?.coordinator.sync !== false &&
      `the Go operator would restart all its coordinators at once to undo ${ShuffleAnnotation.coordinatorPodPatch}; remove that first`,
    spec?.shuffleServer.sync === true &&
      'shuffleServer.sync is set, so the Go operator would begin an upgrade',
    metadata.deletionTimestamp !== undefined &&
      'it is being deleted, and the Go operator would not drain its shuffle servers',
  ];
}
