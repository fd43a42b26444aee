import { isDeepStrictEqual } from 'node:util';
import { applyPatch } from '@muster/controller-runtime';
import {
  KUEUE_PATCH_MANAGER,
  type PodSpecPatch,
  type ReplicatedJobPatch,
  type ReplicatedJobSpec,
  type RuntimePatch,
  type RuntimeSpec,
} from '@muster/crd-schema';
import type { Container, EnvVar, PodSpec } from '@muster/kubernetes-api/core/v1';

/** The runtime with each patch merged into its template, in order. Replicated jobs and containers keep their order. */
export function withPatches(runtime: RuntimeSpec, patches: readonly RuntimePatch[] = []): RuntimeSpec {
  return patches.reduce<RuntimeSpec>((patched, { manager, trainingRuntimeSpec }) => {
    const { metadata, spec } = trainingRuntimeSpec?.template ?? {};
    const { template } = patched;
    if (!template?.spec) return patched;
    const replicatedJobs = (template.spec.replicatedJobs ?? []).map((job) =>
      (spec?.replicatedJobs ?? [])
        .filter(({ name }) => name === job.name)
        .reduce<ReplicatedJobSpec>((each, patch) => withJobPatch(each, patch, manager), job),
    );
    return {
      ...patched,
      template: { metadata: merge(template.metadata, metadata), spec: { ...template.spec, replicatedJobs } },
    };
  }, runtime);
}

/** Only the pod template is patched. A Job's own labels and annotations never reach its pods. */
function withJobPatch(
  job: ReplicatedJobSpec,
  { template }: ReplicatedJobPatch,
  manager: string,
): ReplicatedJobSpec {
  const [{ spec: jobSpec }, patch] = [job.template, template?.spec?.template];
  if (!jobSpec?.template.spec || !patch) return job;
  const original = jobSpec.template.spec;
  const merged = merge(
    original,
    manager === KUEUE_PATCH_MANAGER ? withTolerationsOf(original, patch.spec) : patch.spec,
  );
  const pod = {
    ...jobSpec.template,
    metadata: merge(jobSpec.template.metadata, patch.metadata),
    spec: withVariablesInOrder(merged, original, patch.spec ?? {}),
  };
  return { ...job, template: { ...job.template, spec: { ...jobSpec, template: pod } } };
}

/**
 * A patch replaces the list of tolerations, and Kueue's has only those of the flavor. But Kueue chose that flavor
 * because of the job's own, so the pods need both. They have both under JobSet too, which adds to the list on a resume.
 */
function withTolerationsOf({ tolerations: own = [] }: PodSpec, patch: PodSpecPatch = {}): PodSpecPatch {
  const added = patch.tolerations?.filter((each) => !own.some((other) => isDeepStrictEqual(each, other)));
  return { ...patch, tolerations: [...own, ...(added ?? [])] };
}

const merge = <T>(target: T, patch: unknown): T =>
  patch === undefined
    ? target
    : (applyPatch(target, { type: 'strategic', body: withoutEmptyLists(patch) }) as T);

/** Trainer does not tell an empty list from a missing one, so `tolerations: []` leaves the runtime's as they are. */
function withoutEmptyLists(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value : undefined;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutEmptyLists(item)]));
}

type Variables = { readonly name: string; readonly env?: readonly EnvVar[] | undefined };
type PodVariables = { readonly [List in 'containers' | 'initContainers']?: readonly Variables[] | undefined };

/**
 * `$(NAME)` refers only to a variable that comes earlier, so the order matters. `applyPatch` puts new
 * variables last, where Kubernetes' own merge does not.
 */
function withVariablesInOrder(merged: PodSpec, original: PodVariables, patch: PodVariables): PodSpec {
  const inOrder = (list: keyof PodVariables) => (container: Container) => {
    const namesIn = (pod: PodVariables): string[] =>
      pod[list]?.find(({ name }) => name === container.name)?.env?.map(({ name }) => name) ?? [];
    if (!container.env || namesIn(patch).length === 0) return container;
    const order = mergedOrder(namesIn(original), namesIn(patch));
    const position = ({ name }: EnvVar): number => order.get(name) ?? 0;
    return { ...container, env: container.env.toSorted((a, b) => position(a) - position(b)) };
  };
  return {
    ...merged,
    containers: merged.containers.map(inOrder('containers')),
    ...(merged.initContainers && { initContainers: merged.initContainers.map(inOrder('initContainers')) }),
  };
}

/** The patch's names keep their order and come as early as they can: only after other names that were before them. */
function mergedOrder(original: readonly string[], patched: readonly string[]): Map<string, number> {
  const isPatched = new Set(patched);
  const othersBefore = (end: number): string[] =>
    original.slice(0, end).filter((name) => !isPatched.has(name));
  const names = new Set<string>();
  for (const name of patched)
    for (const each of [...othersBefore(Math.max(original.indexOf(name), 0)), name]) names.add(each);
  for (const name of original) names.add(name);
  return new Map([...names].map((name, position) => [name, position]));
}
