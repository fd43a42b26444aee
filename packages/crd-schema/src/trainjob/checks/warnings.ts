// What is valid, but is unlikely to do what its author expects.

import { isRecord } from '../../validation/json.ts';
import { STEP_LABEL } from '../names.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { type JobOnRuntime, JOBSET_PATH, type LocatedJob } from './located.ts';

type Warnings = Generator<string, void, undefined>;

export function labelOf(object: unknown, key: string): unknown {
  const labels = isRecord(object) && isRecord(object['metadata']) && object['metadata']['labels'];
  return isRecord(labels) ? labels[key] : undefined;
}

export const isDeprecated = (runtime: unknown): boolean =>
  labelOf(runtime, 'trainer.kubeflow.org/support') === 'deprecated';

/** Kueue reserves quota for as many launchers as Trainer would create, so Muster creates as many. */
const launcherCount = ({ mlPolicy }: RuntimeSpec): number => (mlPolicy?.mpi && mlPolicy.numNodes) ?? 1;

export function* runtimeWarnings(runtime: RuntimeSpec, jobs: readonly LocatedJob[]): Warnings {
  const { mlPolicy, podGroupPolicy, template } = runtime;
  const hasFramework = Object.keys(mlPolicy ?? {}).some((field) => field !== 'numNodes');
  if (launcherCount(runtime) > 1)
    yield 'spec.mlPolicy.numNodes: with mpi this is the number of launchers; set it to 1, and give each job a numNodes';
  if (mlPolicy && jobs.length > 0 && jobs.every(({ step }) => step !== 'trainer'))
    yield `spec.mlPolicy: no replicated job is the trainer; give one's template the label ${STEP_LABEL}: trainer`;
  if (hasFramework && template?.spec?.network?.enableDNSHostnames === false)
    yield `${JOBSET_PATH}.network.enableDNSHostnames: with false, the addresses that mlPolicy sets do not resolve`;
  if (podGroupPolicy?.coscheduling && podGroupPolicy.volcano)
    yield 'spec.podGroupPolicy.volcano: has no effect beside coscheduling; remove one of the two';
  if (Object.keys(template?.metadata?.annotations ?? {}).some((key) => key.startsWith('muster/')))
    yield "spec.template.metadata.annotations: muster/ annotations have no effect here; move them to the runtime's own metadata";
}

export function* jobWarnings({ spec, runtime, runtimeTitle, jobs }: JobOnRuntime): Warnings {
  const { trainer, initializer } = spec;
  const hasStep = (name: string) => jobs.some(({ step }) => step === name);
  const lacksStep = (name: string) =>
    `no replicated job of ${runtimeTitle} has the label ${STEP_LABEL}: ${name}`;
  if (trainer && !hasStep('trainer')) yield `spec.trainer: sets no container, since ${lacksStep('trainer')}`;
  else if (trainer?.resourcesPerNode && !runtime.mlPolicy)
    yield `spec.trainer.resourcesPerNode: has no effect, since ${runtimeTitle} has no mlPolicy`;
  for (const field of ['dataset', 'model'] as const) {
    const name = `${field}-initializer`;
    if (initializer?.[field] && !hasStep(name) && jobs.some((job) => job.name === name))
      yield `spec.initializer.${field}: has no effect, since ${lacksStep(name)}`;
  }

  if (!runtime.mlPolicy?.mpi) return;
  const node = jobs.find(({ name, step }) => name === 'node' && step !== 'trainer');
  const nodeImage = node?.pod.containers.find(({ name }) => name === 'node')?.image;
  if (trainer?.image && nodeImage && trainer.image !== nodeImage)
    yield `spec.trainer.image: with MPI only the launcher gets it, and the nodes keep the runtime's; put the image in a runtime instead`;
  if (launcherCount(runtime) > 1)
    yield `spec.runtimeRef: the job gets ${launcherCount(runtime)} launchers, since that is the numNodes of ${runtimeTitle}`;
}
