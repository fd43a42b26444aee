// Whether the runtime can take what the job's `trainer` and `initializer` ask for.

import type { Container, ResourceRequirements } from '@muster/kubernetes-api/core/v1';
import { alternatives, entryPath, invalid, type Problems } from '../../validation/field-error.ts';
import { own } from '../../validation/json.ts';
import { STEP_CONTAINERS } from '../names.ts';
import { podCounts } from '../pod-counts.ts';
import { gpusOf, mergeResources } from '../resources.ts';
import {
  isTorchtuneCommand,
  isTorchtuneRuntimeSetting,
  TORCHTUNE_MODELS,
  torchtuneRun,
} from '../torchtune.ts';
import { type JobOnRuntime, type LocatedJob, mounts } from './located.ts';

const NUM_NODES = 'use spec.trainer.numNodes';
const NUM_PROC = 'use spec.trainer.numProcPerNode';
const REMOVE = 'remove it';

/** The variables that each policy sets, with what to do instead of setting one. JAX's may be overridden. */
const RESERVED_VARIABLES = {
  torch: {
    PET_NNODES: NUM_NODES,
    PET_NPROC_PER_NODE: NUM_PROC,
    PET_NODE_RANK: REMOVE,
    PET_MASTER_ADDR: REMOVE,
    PET_MASTER_PORT: REMOVE,
  },
  mpi: {
    OMPI_MCA_orte_default_hostfile: REMOVE,
    OMPI_MCA_orte_keep_fqdn_hostnames: REMOVE,
    OMPI_MCA_orte_set_default_slots: NUM_PROC,
    OMPI_MCA_plm_rsh_args: REMOVE,
  },
  xgboost: {
    DMLC_TRACKER_URI: REMOVE,
    DMLC_TRACKER_PORT: REMOVE,
    DMLC_TASK_ID: REMOVE,
    DMLC_NUM_WORKER: NUM_NODES,
  },
};

const INITIALIZER_VOLUME = 'initializer';

const trainerStepOf = (jobs: readonly LocatedJob[]) => jobs.find(({ step }) => step === 'trainer');

const trainerContainerOf = (jobs: readonly LocatedJob[]): Container | undefined =>
  trainerStepOf(jobs)?.pod.containers.find(({ name }) => name === STEP_CONTAINERS.trainer);

export const trainerResourcesOf = ({ spec, jobs }: JobOnRuntime): ResourceRequirements =>
  mergeResources(trainerContainerOf(jobs)?.resources, spec.trainer?.resourcesPerNode);

export function* checkTrainer(pair: JobOnRuntime): Problems {
  const { spec, runtime, runtimeTitle, jobs } = pair;
  const { image, command, env = [], numNodes = 1 } = spec.trainer ?? {};
  const container = trainerContainerOf(jobs);
  if (container && !(image ?? container.image))
    yield {
      type: 'Required',
      path: 'spec.trainer.image',
      message: `is required, since ${runtimeTitle} has no image for the trainer`,
    };

  for (const [policy, reserved] of Object.entries<Record<string, string>>(RESERVED_VARIABLES)) {
    if (!own(runtime.mlPolicy, policy)) continue;
    for (const [index, { name }] of env.entries()) {
      const advice = own(reserved, name);
      if (advice)
        yield invalid(
          `${entryPath('spec.trainer.env', index)}.name`,
          `${name} is set by the runtime's ${policy} policy; ${advice}`,
        );
    }
  }
  const missing = ['launcher', 'node'].find((name) => jobs.every((job) => job.name !== name));
  if (runtime.mlPolicy?.mpi?.runLauncherAsNode && numNodes > 1 && missing)
    yield invalid(
      'spec.trainer.numNodes',
      `must be 1, since ${runtimeTitle} has runLauncherAsNode and no replicated job "${missing}"`,
    );
  if (runtime.mlPolicy?.torch && isTorchtuneCommand(command)) yield* checkTorchtune(pair);
}

function* checkTorchtune(pair: JobOnRuntime): Problems {
  const { spec, runtime, jobs } = pair;
  const { args = [], numProcPerNode } = spec.trainer ?? {};
  for (const [index, word] of args.entries())
    if (isTorchtuneRuntimeSetting(word))
      yield invalid(
        entryPath('spec.trainer.args', index),
        `${word.split('=', 1)[0]} comes from the runtime's command; remove it`,
      );

  const step = trainerStepOf(jobs);
  const nodes =
    podCounts({ spec }, { spec: runtime }).find(({ name }) => name === step?.name)?.podsPerJob ?? 1;
  const { model, method, isSingleDevice } = torchtuneRun(spec.runtimeRef?.name ?? '', args, {
    nodes,
    processes: numProcPerNode ?? 'auto',
    gpus: gpusOf(trainerResourcesOf(pair)),
  });
  const support = own(TORCHTUNE_MODELS, model);
  if (!support) {
    const names = Object.keys(TORCHTUNE_MODELS).map(
      (each) => `torchtune-${each.toLowerCase().replace('_', '.').replace('/', '-')}`,
    );
    yield invalid(
      'spec.runtimeRef.name',
      `gives the model for the command "tune run", so it must be like ${alternatives(names)}`,
    );
  } else if (nodes > 1 && !support.multiNode) {
    yield invalid(
      'spec.trainer.numNodes',
      `must be 1: torchtune has no config for ${model} on several nodes`,
    );
  } else if (nodes > 1 && method !== 'full') {
    yield invalid('spec.trainer.numNodes', 'must be 1: torchtune has no config for LoRA on several nodes');
  } else if (method === 'qlora' && support.qlora === 'never') {
    yield invalid(
      'spec.trainer.args',
      `torchtune has no QLoRA config for ${model}; remove model.quantize_base`,
    );
  } else if (method === 'qlora' && support.qlora === 'one-device' && !isSingleDevice) {
    yield invalid(
      'spec.trainer.numProcPerNode',
      `torchtune runs QLoRA for ${model} on one device only; set this to 1, or ask for one GPU`,
    );
  }
}

export function* checkInitializers({ spec, runtimeTitle, jobs, patches }: JobOnRuntime): Problems {
  for (const field of ['dataset', 'model'] as const) {
    if (!spec.initializer?.[field]) continue;
    const name = `${field}-initializer`;
    const isNamed = (each: { readonly name: string }) => each.name === name;
    const container = jobs.find(isNamed)?.pod.containers.find(isNamed);
    const patched = patches.filter(isNamed).flatMap(({ pod }) => pod.containers?.filter(isNamed) ?? []);
    const path = `spec.initializer.${field}`;
    if (!container)
      yield invalid(
        path,
        `needs a replicated job and a container named "${name}", which ${runtimeTitle} lacks; use a runtime that has them, or remove this`,
      );
    else if (![container, ...patched].some((each) => mounts(each, INITIALIZER_VOLUME)))
      yield invalid(
        path,
        `needs a volume to download to; give the container "${name}" of ${runtimeTitle} a volumeMount named "${INITIALIZER_VOLUME}"`,
      );
  }
}
