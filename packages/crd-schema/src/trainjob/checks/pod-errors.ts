// Why the API server would refuse the pods that a runtime and a job describe.

import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { checkEnv, checkResources, checkTemplate } from '../../training/pod-templates.ts';
import type { Problems } from '../../validation/field-error.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { checkClaimSpecs, claimNamesOf } from './claims.ts';
import type { JobOnRuntime, LocatedJob } from './located.ts';
import { trainerResourcesOf } from './trainer.ts';

const MPI_VOLUMES = new Map([
  ['launcher', ['mpi-ssh-auth', 'mpi-hostfile']],
  ['node', ['mpi-ssh-auth']],
]);

/** The volumes that a replicated job's pods can mount without declaring them. */
const suppliedVolumes = (runtime: RuntimeSpec, job: string): string[] =>
  [...claimNamesOf(runtime), ...((runtime.mlPolicy?.mpi && MPI_VOLUMES.get(job)) ?? [])].filter(Boolean);

/** Errors in the other volumes are reported where those are declared, so they are left out. */
function* checkWithVolumes(template: PodTemplateSpec, path: string, others: readonly string[]): Problems {
  const { containers = [], volumes = [], ...spec } = template.spec ?? {};
  const all = [...volumes, ...others.map((name) => ({ name }))];
  const otherPaths = new Set(
    others.map((_, index) => `${path}.spec.volumes[${volumes.length + index}].name`),
  );
  for (const error of checkTemplate({ ...template, spec: { ...spec, containers, volumes: all } }, path, []))
    if (!otherPaths.has(error.path)) yield error;
}

export function* checkPodsOfRuntime(runtime: RuntimeSpec, jobs: readonly LocatedJob[]): Problems {
  for (const { name, template, jobPath } of jobs)
    yield* checkWithVolumes(template, `${jobPath}.template`, suppliedVolumes(runtime, name));
  yield* checkClaimSpecs(runtime);
}

export function* checkPodsOfJob(pair: JobOnRuntime): Problems {
  const { spec, runtime, jobs, patches } = pair;
  yield* checkEnv(spec.trainer?.env ?? [], 'spec.trainer.env');
  for (const field of ['dataset', 'model'] as const)
    yield* checkEnv(spec.initializer?.[field]?.env ?? [], `spec.initializer.${field}.env`);
  if (runtime.mlPolicy && spec.trainer?.resourcesPerNode)
    yield* checkResources(trainerResourcesOf(pair), 'spec.trainer.resourcesPerNode');

  for (const { name, path, spec: patch, pod } of patches) {
    const job = jobs.find((each) => each.name === name);
    if (!job) continue;
    const declared = [job, ...patches.filter((each) => each.name === name)].flatMap(
      (each) => each.pod.volumes ?? [],
    );
    // A patch has no images, and an init container is refused without one.
    const initContainers = pod.initContainers?.map((each): Container => ({
      ...each,
      image: 'from the runtime',
    }));
    yield* checkWithVolumes(
      {
        metadata: patch.template?.spec?.template?.metadata,
        spec: { containers: [], ...pod, initContainers },
      },
      `${path}.template.spec.template`,
      [...suppliedVolumes(runtime, name), ...declared.map((volume) => volume.name)],
    );
  }
}
