// The two places for a pod template: a runtime of the job's own, or the TrainJob's changes to a standard runtime.

import {
  ClusterTrainingRuntime,
  type RuntimeObject,
  type RuntimePatch,
  STEP_LABEL,
  TrainingRuntime,
  type TrainJobSpec,
} from '@muster/crd-schema';
import type { PodSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { ConvertedGang } from './gang.ts';
import { NODE } from './pod-template.ts';
import type { MlPolicyName } from './source-job.ts';

type Template = PodTemplateSpec & { readonly spec: PodSpec };

/** The SDK cannot list the jobs of a namespace if the runtime of one of them lacks this label. */
const FRAMEWORK_LABEL = 'trainer.kubeflow.org/framework';
const PATCH_MANAGER = 'muster/convert';

/** What `trainer` and `runtimePatches` can set. */
const SETTABLE = {
  metadata: ['labels', 'annotations'],
  pod: [
    ...['containers', 'volumes', 'serviceAccountName', 'imagePullSecrets', 'securityContext'],
    ...['nodeSelector', 'affinity', 'tolerations', 'schedulingGates', 'terminationGracePeriodSeconds'],
  ],
  container: ['name', 'image', 'command', 'args', 'env', 'resources', 'volumeMounts', 'securityContext'],
};

const isSet = (value: unknown) => value !== undefined;
const otherFields = (value: object | undefined, known: readonly string[]): string[] =>
  Object.entries(value ?? {}).flatMap(([field, each]) =>
    isSet(each) && !known.includes(field) ? [field] : [],
  );

/** What the template has that a TrainJob cannot add to a standard runtime. */
export function needsRuntimeFor({ metadata, spec }: Template): string[] {
  const main = spec.containers.find(({ name }) => name === NODE);
  return [
    ...otherFields(metadata, SETTABLE.metadata),
    ...otherFields(spec, SETTABLE.pod),
    ...otherFields(main, SETTABLE.container),
    ...(spec.containers.length > 1 ? ['further containers'] : []),
    // Without an image the standard runtime's would run. This command, in `trainer`, asks for a torchtune recipe.
    ...(main?.image ? [] : ['a container with no image']),
    ...(main?.command?.join(' ') === 'tune run' ? ['the command tune run'] : []),
  ];
}

/** The fields of a TrainJob that turn a standard runtime's pod into this one. */
export function changesToStandard({
  metadata,
  spec,
}: Template): Pick<TrainJobSpec, 'trainer' | 'runtimePatches'> {
  const { containers, ...pod } = spec;
  const { image, command, args, env, resources, volumeMounts, securityContext } = containers[0] ?? {};
  const podPatch = {
    ...pod,
    containers: (volumeMounts ?? securityContext) && [{ name: NODE, volumeMounts, securityContext }],
  };
  const template = { metadata, spec: Object.values(podPatch).some(isSet) ? podPatch : undefined };
  const patch: RuntimePatch = {
    manager: PATCH_MANAGER,
    trainingRuntimeSpec: {
      template: { spec: { replicatedJobs: [{ name: NODE, template: { spec: { template } } }] } },
    },
  };
  return {
    trainer: { image, command, args, env, resourcesPerNode: resources },
    runtimePatches: Object.values(template).some(isSet) ? [patch] : undefined,
  };
}

export interface RuntimeParts {
  readonly policy: MlPolicyName;
  readonly template: Template;
  readonly backoffLimit?: number | undefined;
  readonly gang?: ConvertedGang;
}

export function ownRuntime(
  metadata: ObjectMeta,
  { policy, template, backoffLimit, gang }: RuntimeParts,
): RuntimeObject {
  // A v1 job gives torchrun's variables to every container.
  const containerNames = template.spec.containers.map(({ name }) => name).filter((name) => name !== NODE);
  const isInjected = policy === 'torch' && containerNames.length > 0;
  const job = { metadata: { labels: { [STEP_LABEL]: 'trainer' } }, spec: { backoffLimit, template } };
  return {
    apiVersion: TrainingRuntime.apiVersion,
    kind: TrainingRuntime.kind,
    metadata: { ...metadata, labels: { [FRAMEWORK_LABEL]: policy } },
    spec: {
      mlPolicy: {
        [policy]: isInjected ? { envInjection: { targets: [{ jobName: NODE, containerNames }] } } : {},
      },
      podGroupPolicy: gang?.podGroupPolicy,
      template: {
        metadata: gang?.annotations && { annotations: gang.annotations },
        spec: { replicatedJobs: [{ name: NODE, template: job }] },
      },
    },
  };
}

/** What Muster's chart and Kubeflow's both install, but for the image. The TrainJob is checked against it. */
export function standardRuntime(policy: MlPolicyName): RuntimeObject {
  const template = { spec: { containers: [{ name: NODE, image: policy }] } };
  return {
    ...ownRuntime({ name: `${policy}-distributed` }, { policy, template }),
    kind: ClusterTrainingRuntime.kind,
  };
}
