import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { own } from '../validation/json.ts';
import type { ReplicaGroup, TrainingKind } from './kind.ts';
import { correctedType, replicaMapOf, replicasOf } from './layout.ts';
import {
  cleanPodPolicy,
  RESTART_POLICIES,
  type CleanPodPolicy,
  type JobSpec,
  type RunPolicy,
  type TrainingJob,
} from './spec.ts';

export interface Defaulted<Spec extends JobSpec = JobSpec> {
  /** The spec with the kind's own defaults. Its replica map is as the user wrote it: read `groups`. */
  readonly spec: Spec;
  readonly runPolicy: RunPolicy & { cleanPodPolicy: CleanPodPolicy };
  /** In the order of the kind's `replicaTypes`, then any other types by name. */
  readonly groups: readonly ReplicaGroup[];
}

/**
 * A job with its defaults filled in, whether it is valid or not. It shares what it does not change with `job`, so treat it as
 * read-only. Defaults are never stored.
 */
export function applyDefaults<Spec extends JobSpec>(
  kind: TrainingKind<Spec>,
  job: TrainingJob<NoInfer<Spec>>,
): Defaulted<Spec> {
  const given = { ...job.spec, [kind.replicaField]: replicaMapOf(kind, job.spec) } as Spec;
  const groups = groupsOf(kind, given);
  const spec = kind.defaults?.(given, groups) ?? given;
  // An unknown policy counts as None, so that a typo deletes no pod.
  const clean = cleanPodPolicy.options.find((policy) => policy === spec.runPolicy?.cleanPodPolicy) ?? 'None';
  const backoffLimit = spec.runPolicy?.backoffLimit ?? kind.defaultBackoffLimit;
  const runPolicy = {
    ...spec.runPolicy,
    cleanPodPolicy: clean,
    ...(backoffLimit !== undefined && { backoffLimit }),
  };
  return { spec, runPolicy, groups };
}

function groupsOf(kind: TrainingKind, spec: JobSpec): ReplicaGroup[] {
  const entries = Object.entries(replicaMapOf(kind, spec)).toSorted(([a], [b]) => compareKeys(kind, a, b));
  // Keys that differ only by case would claim the same pod names, so only the first counts.
  const groups = new Map<string, ReplicaGroup>();
  for (const [key, entry] of entries) {
    if (groups.has(key.toLowerCase())) continue;
    const type = correctedType(kind, key);
    if (kind.ignoresOtherTypes && !kind.replicaTypes.includes(type)) continue;
    groups.set(key.toLowerCase(), {
      type,
      replicas: Math.max(0, replicasOf(kind, type, entry)),
      restartPolicy:
        RESTART_POLICIES.find((policy) => policy === entry.restartPolicy) ??
        own(kind.defaultRestartPolicies, type) ??
        kind.defaultRestartPolicy,
      template: withDefaultPort(kind, entry.template ?? {}),
    });
  }
  return [...groups.values()];
}

function compareKeys(kind: TrainingKind, a: string, b: string): number {
  const rank = (key: string) => {
    const type = correctedType(kind, key);
    const index = kind.replicaTypes.indexOf(type);
    if (index < 0) return 2 * kind.replicaTypes.length;
    // The exact spelling goes before a corrected one.
    return 2 * index + (type === key ? 0 : 1);
  };
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}

function withDefaultPort(kind: TrainingKind, template: PodTemplateSpec): PodTemplateSpec {
  const containers = template.spec?.containers ?? [];
  const main = containers.find(({ name }) => name === kind.mainContainer) ?? containers[0];
  if (!kind.hasServices || !main || main.ports?.some(({ name }) => name === kind.port.name)) return template;
  const ports = [...(main.ports ?? []), { name: kind.port.name, containerPort: kind.port.number }];
  return {
    ...template,
    spec: {
      ...template.spec,
      containers: containers.map((each) => (each === main ? { ...main, ports } : each)),
    },
  };
}
