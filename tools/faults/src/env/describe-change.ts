import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import { type JobStatus, RECORD_ANNOTATION } from '@muster/crd-schema';

interface DescribedFields {
  readonly spec?: { readonly replicas?: number; readonly updateStrategy?: object };
  readonly status?: JobStatus & { readonly phase?: string; readonly reason?: string };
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
  if (plural === 'leases' || plural === 'events') return undefined;
  const { namespace, name, uid, deletionTimestamp, annotations } = object.metadata;
  const { spec, status = {}, data } = object as DescribedFields;
  const record = annotations?.[RECORD_ANNOTATION];
  const isNewRecord = record !== before?.metadata.annotations?.[RECORD_ANNOTATION];
  const facts = [
    before ? (after ? deletionTimestamp && 'terminating' : 'GONE') : 'CREATED',
    status.phase,
    status.reason,
    status.replicaStatuses && `${status.conditions?.at(-1)?.type} ${brief(status.replicaStatuses)}`,
    spec?.updateStrategy && `${spec.replicas} ${brief(spec.updateStrategy)}`,
    data?.exclude_nodes?.replaceAll('\n', ' '),
    isNewRecord && record && brief(JSON.parse(record)),
  ];
  return `#${revision} ${plural} ${namespace}/${name} (${uid.slice(-6)}) ${facts.filter(Boolean).join(' ')}`;
}

/** Fields that would make a line too long to read. */
const OMITTED = new Set(['selector', 'synced', 'history', 'nodes', 'version', 'key']);

function brief(value: unknown): string {
  return JSON.stringify(value, (key, each: unknown) => (OMITTED.has(key) ? undefined : each)).replaceAll(
    '"',
    '',
  );
}
