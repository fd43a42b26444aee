import { isRecord, own } from '../validation/json.ts';
import type { ReplicaSpec, ReplicaSpecs } from './spec.ts';

/** How a kind lays out its replicas. The shared rules and defaults follow from this. */
export interface ReplicaLayout<Type extends string = string> {
  /** The field of the spec that maps replica types to their pods. */
  readonly replicaField: string;
  readonly replicaTypes: readonly Type[];
  /** Whether keys other than `replicaTypes` are accepted. */
  readonly anyReplicaType: boolean;
  /** Whether those other keys make no pods. */
  readonly ignoresOtherTypes?: boolean;
  /** The types that may also be written in another case, such as `worker` for `Worker`. */
  readonly caseCorrected: readonly Type[];
  /** The default of `replicas`, for the types whose default is not 1. */
  readonly defaultReplicas: Readonly<Record<string, number>>;
  readonly mainContainer: string;
  /** Whether each replica has a Service, and so needs a main container, a port and a short DNS name. */
  readonly hasServices: boolean;
}

/** The replica map of a spec, without the null entries that an API server would drop. */
export function replicaMapOf(layout: ReplicaLayout, spec: unknown): ReplicaSpecs {
  const map = isRecord(spec) ? spec[layout.replicaField] : undefined;
  if (!isRecord(map)) return {};
  return Object.fromEntries(Object.entries(map).filter(([, entry]) => entry != null)) as ReplicaSpecs;
}

export function correctedType(layout: ReplicaLayout, key: string): string {
  return layout.caseCorrected.find((type) => type.toLowerCase() === key.toLowerCase()) ?? key;
}

export function replicasOf(layout: ReplicaLayout, type: string, entry: ReplicaSpec): number {
  return entry.replicas ?? own(layout.defaultReplicas, type) ?? 1;
}

/** `replicasOf` in CEL, for the entry of `map` under the key `k`. */
export function celReplicas(layout: ReplicaLayout, map: string): string {
  const exceptions = Object.entries(layout.defaultReplicas).map(([type, n]) => `k == '${type}' ? ${n} : `);
  return `(has(${map}[k].replicas) ? ${map}[k].replicas : ${exceptions.join('')}1)`;
}
