import { type CreateAction, type EventNote, normal, warning } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { controllerReference, LabelKey, type Labels, replicaLabels } from '@muster/labels';
import type { Container, EnvVar, Pod, PodSpec } from '@muster/kubernetes-api/core/v1';
import { counters } from '../counters.ts';
import { type Env, type Framework, isMaster, type Replica } from '../framework.ts';
import type { Group } from '../job.ts';
import { avoidingNodes } from '../policies/avoid-nodes.ts';
import { attemptOf } from '../policies/restart-scope.ts';
import { sharedServiceFor } from '../policies/service-per-job.ts';
import type { Scene } from '../scene.ts';

type Blueprint = Pick<Scene, 'framework' | 'job' | 'gang' | 'recollection'>;
type NamedPod = Pod & CreateAction['object'];

/** The pod of one replica. It shares what it leaves unchanged with the template. */
export function buildPod(
  { framework, job, gang, recollection: { record } }: Blueprint,
  group: Group,
  index: number,
): NamedPod {
  const { type, template, restartPolicy } = group;
  const metadata = template.metadata ?? {};
  const replica: Replica = { job, type, index };
  const marks = gang?.marks(job, type);
  const attempt = attemptOf(job, record);
  const shared = sharedServiceFor(replica);
  const annotations = {
    ...metadata.annotations,
    ...marks?.annotations,
    ...attempt?.annotations,
    ...shared?.annotations,
  };
  const finalizers = framework.habits?.dropsFinalizers ? undefined : metadata.finalizers;

  const spec: PodSpec = {
    ...avoidingNodes(template.spec, job, record),
    ...shared?.spec,
    ...(gang && { schedulerName: template.spec?.schedulerName || gang.schedulerName }),
    restartPolicy: restartPolicy === 'ExitCode' ? 'Never' : restartPolicy,
    containers: withEnv(framework, group, replica, attempt?.env),
  };

  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace: job.namespace,
      name: job.podName(type, index),
      labels: {
        ...metadata.labels,
        ...marks?.labels,
        ...replicaLabels(job.selector, type, group.unindexed ? undefined : index),
        ...(isMaster(framework, replica) && { [LabelKey.jobRole]: 'master' }),
      },
      ...unlessEmpty(annotations),
      ...(finalizers && { finalizers }),
      ownerReferences: [controllerReference(job)],
    },
    spec: framework.shapePod?.(spec, replica) ?? spec,
  };
}

export function createPod(pod: NamedPod, warnings: readonly EventNote[]): CreateAction {
  const { name } = pod.metadata;
  return {
    verb: 'create',
    resource: Pods,
    object: pod,
    onSuccess: [
      normal('SuccessfulCreatePod', `Created pod ${name}`),
      { counter: counters.podsCreated },
      ...warnings,
    ],
    onFailure: [warning('FailedCreatePod', `Could not create pod ${name}`)],
  };
}

/** What a user should know about template fields that do not mean what they seem to. */
export function templateWarnings({ framework, gang }: Blueprint, { type, template }: Group): EventNote[] {
  const reason = `${framework.habits?.overrideVerb ?? 'Set'}PodTemplate`;
  const { restartPolicy, schedulerName } = template.spec ?? {};
  const warnings: EventNote[] = [];
  if (restartPolicy) {
    const message = `The restartPolicy in the ${type} pod template is overridden; set it beside replicas instead.`;
    warnings.push(warning(`${reason}RestartPolicy`, message));
  }
  if (gang && schedulerName && schedulerName !== gang.schedulerName) {
    const message = `The ${type} pods keep their scheduler ${schedulerName}, so ${gang.schedulerName} does not place them as a gang.`;
    warnings.push(warning(`${reason}SchedulerName`, message));
  }
  return warnings;
}

const unlessEmpty = (annotations: Labels) => (Object.keys(annotations).length > 0 ? { annotations } : {});

function withEnv(
  framework: Framework,
  { template, mainContainer }: Group,
  replica: Replica,
  forAll: readonly EnvVar[] = [],
): Container[] {
  const env = envVars(framework.env(replica));
  return (template.spec?.containers ?? []).map((container, position) => {
    const isChosen = { all: true, main: container.name === mainContainer, first: position === 0 };
    const added = [...(isChosen[framework.envIn ?? 'all'] ? env : []), ...forAll];
    return added.length > 0 ? { ...container, env: [...(container.env ?? []), ...added] } : container;
  });
}

function envVars(env: Env): EnvVar[] {
  return Object.entries(env).flatMap(([name, value]): EnvVar[] => {
    if (value === undefined) return [];
    return typeof value === 'object' ? [{ name, valueFrom: value }] : [{ name, value: String(value) }];
  });
}
