import {
  applyDefaults,
  isSameKind,
  JAXJob,
  PyTorchJob,
  type PyTorchJobSpec,
  type ReplicaGroup,
  type ReplicaSpecs,
  type RunPolicy,
  type TrainingJob,
  type TrainingKind,
  XGBoostJob,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { withoutNulls } from '../json.ts';

/** Something in which the TrainJob differs from its original. With a path, that field is not carried over as it is. */
export interface Finding {
  readonly path?: string;
  readonly message: string;
}

/** The name of a runtime's `mlPolicy`. */
export type MlPolicyName = 'torch' | 'jax' | 'xgboost';

const POLICIES: readonly (readonly [TrainingKind, MlPolicyName])[] = [
  [PyTorchJob, 'torch'],
  [JAXJob, 'jax'],
  [XGBoostJob, 'xgboost'],
];

export interface SourceGroup extends ReplicaGroup {
  /** Of its entry in the replica map. */
  readonly path: string;
  /** The port on which its main container listens. Unlike a `ReplicaGroup`'s, the template is as it was written. */
  readonly port: number;
}

/** A valid v1 job. */
export interface SourceJob {
  readonly kind: TrainingKind;
  readonly policy: MlPolicyName;
  readonly metadata: ObjectMeta;
  /** The fields that only a PyTorchJob has, as they were written. */
  readonly torch: Pick<PyTorchJobSpec, 'nprocPerNode' | 'elasticPolicy'>;
  readonly runPolicy: RunPolicy;
  /** Those that have replicas, in order of rank. */
  readonly groups: readonly SourceGroup[];
  /** A TrainJob has one pod template, which is this group's. */
  readonly chosen: SourceGroup;
  readonly nodes: number;
}

export const isConvertible = (object: KubeObject): boolean =>
  POLICIES.some(([kind]) => isSameKind(kind, object));

/** `undefined` if the object is of another kind, or has no replica. */
export function readSourceJob(object: KubeObject, preferredType: string): SourceJob | undefined {
  const [kind, policy] = POLICIES.find(([each]) => isSameKind(each, object)) ?? [];
  if (!kind || !policy) return undefined;
  const job = withoutNulls(object) as TrainingJob;
  const written = (job.spec as Record<string, ReplicaSpecs | undefined>)[kind.replicaField] ?? {};
  const groups = applyDefaults(kind, job)
    .groups.filter(({ replicas }) => replicas > 0)
    .map((group): SourceGroup => {
      const key = Object.keys(written).find((each) => each.toLowerCase() === group.type.toLowerCase()) ?? '';
      const port = mainContainerOf(kind, group.template)?.ports?.find(({ name }) => name === kind.port.name);
      return {
        ...group,
        path: `spec.${kind.replicaField}[${key}]`,
        port: port?.containerPort ?? kind.port.number,
        template: written[key]?.template ?? {},
      };
    });
  const chosen = groups.find(({ type }) => type === preferredType) ?? groups[0];
  if (!chosen) return undefined;
  const { nprocPerNode, elasticPolicy, runPolicy = {} } = job.spec as Partial<PyTorchJobSpec>;
  const replicas = groups.reduce((sum, group) => sum + group.replicas, 0);
  return {
    kind,
    policy,
    metadata: job.metadata ?? {},
    torch: { nprocPerNode, elasticPolicy },
    runPolicy,
    groups,
    chosen,
    // An elastic job may start with fewer workers than it trains with, and leave the rest to its autoscaler.
    nodes: Math.max(replicas, elasticPolicy?.minReplicas ?? 0),
  };
}

export function mainContainerOf(kind: TrainingKind, { spec }: PodTemplateSpec): Container | undefined {
  return spec?.containers.find(({ name }) => name === kind.mainContainer);
}

export const groupOf = ({ groups }: SourceJob, type: string): SourceGroup | undefined =>
  groups.find((group) => group.type === type);
