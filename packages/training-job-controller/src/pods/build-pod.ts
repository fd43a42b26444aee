import { type CreateAction, type EventSpec, normal, warning } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import type { Container, EnvVar } from '@muster/kubernetes-api/core/v1';
import {
  controllerReference,
  LabelKey,
  type Labels,
  matches,
  replicaLabels,
  TRAINJOB_PODS,
} from '@muster/labels';
import type { ReconcileContext } from '../engine.ts';
import { type Env, type Framework, isMaster } from '../framework.ts';
import { takesWrapper, usesWrapper } from '../in-place/requirements.ts';
import { wrapPod } from '../in-place/wrap-pod.ts';
import type { Group, Replica } from '../job.ts';
import { counters } from '../metrics.ts';
import type { NewPod } from '../policy.ts';
import { attemptAnnotations } from '../recovery/attempt.ts';
import { sharedServiceFields } from '../services/shared-service.ts';
import { POD_LABELS, REPLICA_LABELS, TRAINJOB_POD_LABELS } from './cached-pod.ts';

/** The pod of one replica. The parts that it leaves unchanged are the template's own objects, not copies. */
export function buildPod(context: ReconcileContext, group: Group, index: number): NewPod {
  const { framework, job, gang, policies } = context;
  const { type, template, restartPolicy } = group;
  const replica: Replica = { job, type, index };
  let pod: NewPod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: podMetadata(context, group, replica),
    spec: {
      ...template.spec,
      ...sharedServiceFields(replica)?.spec,
      ...(gang && { schedulerName: gang.schedulerOf(template) }),
      restartPolicy: restartPolicy === 'ExitCode' ? 'Never' : restartPolicy,
      containers: containersWithEnv(framework, group, replica),
    },
  };
  for (const policy of policies) pod = policy.mutatePod?.(context, pod, replica) ?? pod;
  pod = { ...pod, spec: framework.mutatePodSpec?.(pod.spec, replica) ?? pod.spec };
  return usesWrapper(context) && takesWrapper(job, group) ? wrapPod(context, group, pod) : pod;
}

function podMetadata(
  { framework, job, gang, record }: ReconcileContext,
  { template, unindexed, isPreparation }: Group,
  replica: Replica,
): NewPod['metadata'] {
  const { type, index } = replica;
  const fromTemplate = template.metadata ?? {};
  const fromGang = isPreparation ? undefined : gang?.podMetadata(job, type);
  const annotations = {
    ...fromTemplate.annotations,
    ...fromGang?.annotations,
    ...attemptAnnotations(job, record),
    ...sharedServiceFields(replica)?.annotations,
  };
  const finalizers = framework.upstreamCompat?.dropsFinalizers ? undefined : fromTemplate.finalizers;
  return {
    namespace: job.namespace,
    name: job.podName(type, index),
    labels: {
      ...fromTemplate.labels,
      ...fromGang?.labels,
      ...replicaLabels(
        job.selector,
        type,
        framework.indexLabel?.(replica) ?? (unindexed ? undefined : index),
      ),
      ...(isMaster(framework, replica) && { [LabelKey.jobRole]: 'master' }),
    },
    ...(Object.keys(annotations).length > 0 && { annotations }),
    ...(finalizers && { finalizers }),
    ownerReferences: [controllerReference(job)],
  };
}

export function createPod(pod: NewPod, warnings: readonly EventSpec[]): CreateAction {
  const { name, labels } = pod.metadata;
  return {
    verb: 'create',
    resource: Pods,
    object: pod,
    requiredLabels: requiredLabelsOf(labels),
    onSuccess: [
      normal('SuccessfulCreatePod', `Created pod ${name}`),
      { counter: counters.podsCreated },
      ...warnings,
    ],
    onFailure: [warning('FailedCreatePod', `Could not create pod ${name}`)],
  };
}

function requiredLabelsOf(labels: Labels = {}): readonly string[] {
  if (matches(labels, TRAINJOB_PODS)) return TRAINJOB_POD_LABELS;
  return labels[LabelKey.replicaType] ? REPLICA_LABELS : POD_LABELS;
}

/** Warnings about fields of the pod template that do not have the effect that a user would expect. */
export function templateWarnings(
  { framework, gang }: ReconcileContext,
  { type, template, isPreparation }: Group,
): EventSpec[] {
  const reason = `${framework.upstreamCompat?.overrideVerb ?? 'Set'}PodTemplate`;
  const { restartPolicy } = template.spec ?? {};
  const schedulerName = gang?.schedulerOf(template);
  const warnings: EventSpec[] = [];
  if (restartPolicy) {
    const message = `The restartPolicy in the ${type} pod template is overridden; set it beside replicas instead.`;
    warnings.push(warning(`${reason}RestartPolicy`, message));
  }
  if (gang && !isPreparation && schedulerName !== gang.schedulerName) {
    const message = `The ${type} pods keep their scheduler ${schedulerName}, so ${gang.schedulerName} does not place them as a gang.`;
    warnings.push(warning(`${reason}SchedulerName`, message));
  }
  return warnings;
}

function containersWithEnv(
  framework: Framework,
  { template, mainContainer }: Group,
  replica: Replica,
): Container[] {
  const env = envVars(framework.env(replica));
  return (template.spec?.containers ?? []).map((container, position) => {
    const getsEnv = { all: true, main: container.name === mainContainer, first: position === 0 }[
      framework.envIn ?? 'all'
    ];
    return getsEnv && env.length > 0 ? { ...container, env: [...(container.env ?? []), ...env] } : container;
  });
}

function envVars(env: Env): EnvVar[] {
  return Object.entries(env).flatMap(([name, value]): EnvVar[] => {
    if (value === undefined) return [];
    return typeof value === 'object' ? [{ name, valueFrom: value }] : [{ name, value: String(value) }];
  });
}
