import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import { type JobStatus, RECORD_ANNOTATION, type ReplicatedJobStatus } from '@muster/crd-schema';
import type { Event } from '@muster/kubernetes-api/core/v1';

interface DescribedFields {
  readonly spec?: { readonly replicas?: number; readonly updateStrategy?: object };
  readonly status?: JobStatus & {
    readonly phase?: string;
    readonly reason?: string;
    readonly jobsStatus?: readonly ReplicatedJobStatus[];
  };
  readonly data?: { readonly exclude_nodes?: string };
}

/** A stored change as a line of the trace, or nothing for one that would only be noise. */
export function describeChange({
  resource: { plural },
  revision,
  object,
  before,
  after,
}: ClusterChange): string | undefined {
  if (plural === 'leases') return undefined;
  if (plural === 'events') return describeEvent(object as Event);
  const { namespace, name, uid, deletionTimestamp, annotations } = object.metadata;
  const { spec, status = {}, data } = object as DescribedFields;
  const record = annotations?.[RECORD_ANNOTATION];
  const isNewRecord = record !== before?.metadata.annotations?.[RECORD_ANNOTATION];
  const facts = [
    before ? (after ? deletionTimestamp && 'terminating' : 'GONE') : 'CREATED',
    ...statusFacts(status),
    spec?.updateStrategy && `${spec.replicas} ${brief(spec.updateStrategy)}`,
    data?.exclude_nodes?.replaceAll('\n', ' '),
    isNewRecord && record && brief(JSON.parse(record)),
  ];
  return `#${revision} ${plural} ${namespace}/${name} (${uid.slice(-6)}) ${facts.filter(Boolean).join(' ')}`;
}

function statusFacts({
  phase,
  reason,
  conditions,
  replicaStatuses,
  jobsStatus,
}: NonNullable<DescribedFields['status']>): unknown[] {
  const { type, message = '' } = conditions?.at(-1) ?? {};
  return [
    phase,
    reason,
    ...(replicaStatuses ? [type, brief(replicaStatuses), /Waiting: .*/.exec(message)?.[0]] : []),
    ...(jobsStatus ? [conditions?.at(-1)?.reason, ...jobsStatus.map(describeCounts)] : []),
  ];
}

function describeCounts({ name, ...counts }: ReplicatedJobStatus): string {
  return `${name}${brief(Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0)))}`;
}

function describeEvent({ type, involvedObject, reason, message }: Event): string | undefined {
  const { apiVersion, namespace, name } = involvedObject;
  // Kubernetes' own controllers warn of every Service, because its pods have addresses on loopback.
  return type === 'Warning' && apiVersion?.includes('.')
    ? `Warning on ${namespace}/${name}: ${reason}: ${message}`
    : undefined;
}

/** Fields that would make a line too long to read. */
const OMITTED = new Set(['selector', 'synced', 'history', 'nodes', 'version', 'key']);

function brief(value: unknown): string {
  return JSON.stringify(value, (key, each: unknown) => (OMITTED.has(key) ? undefined : each)).replaceAll(
    '"',
    '',
  );
}
