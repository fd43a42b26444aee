// `muster/services: per-job`: one headless Service for the whole job, in place of one for each replica.

import { adopt, type ChildPlan, combine, namesTaken, release } from '@muster/controller-runtime';
import { TrainingAnnotation, type TrainingPolicy } from '@muster/crd-schema';
import { Services } from '@muster/kube-client';
import type { PodSpec } from '@muster/kubernetes-api/core/v1';
import { claim, controllerReference, isControlledBy, type Labels } from '@muster/labels';
import {
  createService,
  deleteServices,
  headlessService,
  isHeadless,
  portsOf,
  repairService,
} from '@muster/service-control';
import type { ReconcileContext } from '../engine.ts';
import type { Replica } from '../job.ts';
import type { CachedJob } from '../job-source.ts';
import type { CachedPod } from '../pods/cached-pod.ts';
import { publishesNotReadyAddresses } from './not-ready-addresses.ts';

/**
 * The value of `muster/services` that the job's pods were created under, if it has any. Their peers' addresses are in
 * their environment, so a change to the annotation takes effect only once all of them are gone.
 */
export function serviceLayoutOf(
  pods: readonly CachedPod[],
  { metadata }: CachedJob,
): TrainingPolicy['services'] | undefined {
  const pod = pods.find((each) => isControlledBy(each, metadata));
  return pod && (pod.sharesService ? 'per-job' : 'per-replica');
}

/** The fields that give a pod the DNS name `<pod>.<job>`. */
export function sharedServiceFields({
  job,
  type,
  index,
}: Replica): { annotations: Labels; spec: Partial<PodSpec> } | undefined {
  if (job.policy.services !== 'per-job') return undefined;
  return {
    annotations: { [TrainingAnnotation.services]: 'per-job' },
    spec: { hostname: job.podName(type, index), subdomain: job.name },
  };
}

export function reconcileSharedService(context: ReconcileContext): ChildPlan {
  const { framework, job, observed, sources, writeLimit } = context;
  const { namespace, name, selector } = job;
  const { mainContainer, port } = framework.kind;
  const ports = portsOf(job.group(framework.lead(job))?.template.spec, mainContainer, port.name);
  const wanted = headlessService({
    namespace,
    name,
    labels: selector,
    ports,
    publishNotReadyAddresses: publishesNotReadyAddresses(context),
  });

  const claims = claim(observed.children(sources.services), {
    owner: job,
    selector,
    mayAdopt: (orphan) => orphan.metadata.name === name && isHeadless(orphan),
  });
  const own = claims.owned.find(({ metadata }) => metadata.name === name);
  const holder = own || claims.adopt.length > 0 ? undefined : observed.find(sources.services, name);
  const write = own
    ? repairService(own, wanted)
    : holder || claims.adopt.length > 0
      ? undefined
      : { ...createService(wanted, controllerReference(job)), requiredLabels: Object.keys(selector) };
  const actions = [
    ...(write ? [write] : []),
    ...claims.adopt.map((service) => adopt(Services, service, job)),
    ...claims.release.map((service) => release(Services, service, job)),
    ...deleteServices(claims.owned.filter((service) => service !== own)),
  ];
  return combine(
    { actions: actions.slice(0, writeLimit) },
    namesTaken(Services, holder ? [holder] : [], job),
  );
}
