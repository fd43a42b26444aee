import { entryPath, invalid, type FieldError, type Problems } from '../../validation/field-error.ts';
import { isRecord, quote } from '../../validation/json.ts';
import type { TrainJobSpec } from '../job-spec.ts';
import { KUEUE_PATCH_MANAGER, STEP_CONTAINERS } from '../names.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { areSamePatches } from '../same-values.ts';
import {
  choices,
  CONTAINER_LISTS,
  type JobOnRuntime,
  type LocatedPatch,
  patchedTemplatePath,
} from './located.ts';
import { checkPlacement } from './unsupported.ts';

const VOLCANO_QUEUE = 'scheduling.volcano.sh/queue-name';

/** The containers whose variables come from a field of the job. */
const ENV_FIELDS = new Map<string, string>([
  [STEP_CONTAINERS.trainer, 'spec.trainer.env'],
  [STEP_CONTAINERS['dataset-initializer'], 'spec.initializer.dataset.env'],
  [STEP_CONTAINERS['model-initializer'], 'spec.initializer.model.env'],
]);

/** What is wrong with the patches on any runtime. */
export function* checkPatches(
  { runtimePatches = [] }: TrainJobSpec,
  patches: readonly LocatedPatch[],
): Problems {
  for (const [position, { trainingRuntimeSpec }] of runtimePatches.entries())
    yield* checkPlacement(
      trainingRuntimeSpec?.template?.metadata?.annotations,
      patchedTemplatePath(position),
    );
  for (const { spec, path, pod, podPath } of patches) {
    yield* checkPlacement(spec.template?.metadata?.annotations, `${path}.template`);
    for (const [index, { name, env = [] }] of (pod.containers ?? []).entries())
      if (env.length > 0 && ENV_FIELDS.has(name))
        yield invalid(
          `${entryPath(`${podPath}.containers`, index)}.env`,
          `cannot be patched for the container ${quote(name)}; use ${ENV_FIELDS.get(name)}`,
        );
  }
}

export function* checkPatchTargets({ spec, patches, runtime, jobs, runtimeTitle }: JobOnRuntime): Problems {
  for (const { manager, name, path, pod, podPath } of patches) {
    const job = jobs.find((each) => each.name === name);
    // Kueue writes its patch from the live runtime, which may have gained a replicated job since the job's snapshot.
    // To refuse that patch would leave the job suspended for ever, and the extra entry changes nothing.
    if (!job && manager !== KUEUE_PATCH_MANAGER)
      yield invalid(`${path}.name`, `${runtimeTitle} has no replicated job ${quote(name)}; ${choices(jobs)}`);
    if (!job) continue;
    for (const list of CONTAINER_LISTS) {
      const containers = job.pod[list] ?? [];
      for (const [index, container] of (pod[list] ?? []).entries())
        if (containers.every((each) => each.name !== container.name))
          yield invalid(
            `${entryPath(`${podPath}.${list}`, index)}.name`,
            `a patch cannot add a container, and ${quote(container.name)} is not among the ${list} of ${quote(name)} in ${runtimeTitle}; ${choices(containers)}`,
          );
    }
  }
  for (const [position, { trainingRuntimeSpec }] of (spec.runtimePatches ?? []).entries())
    yield* checkVolcanoQueue(
      runtime,
      trainingRuntimeSpec?.template?.metadata?.annotations,
      patchedTemplatePath(position),
    );
}

/** `path` is that of the template that has these annotations. */
export function* checkVolcanoQueue(
  { podGroupPolicy }: RuntimeSpec,
  annotations: Readonly<Record<string, string>> | undefined,
  path: string,
): Problems {
  if (podGroupPolicy?.volcano && annotations?.[VOLCANO_QUEUE] === '')
    yield invalid(
      entryPath(`${path}.metadata.annotations`, VOLCANO_QUEUE),
      'must name a queue; leave it out for the default one',
    );
}

/** The pods of a job that has just been suspended are still running with the old patches. `status` is the stored job's. */
export function checkPatchUpdate(spec: TrainJobSpec, old: TrainJobSpec, status: unknown): FieldError[] {
  const entries: unknown = isRecord(status) && status['jobsStatus'];
  const isActive =
    Array.isArray(entries) && entries.some((each) => isRecord(each) && Number(each['active']) > 0);
  // A job that stays unsuspended is refused by a rule of the CRD.
  if (!isActive || !(spec.suspend || old.suspend) || areSamePatches(spec.runtimePatches, old.runtimePatches))
    return [];
  return [
    invalid(
      'spec.runtimePatches',
      'cannot change while pods are running: suspend the job, and wait until every active in status.jobsStatus is 0',
    ),
  ];
}
