import { adopt, combine, namesTaken, release, type Work } from '@muster/controller-runtime';
import { TrainingAnnotation, type TrainingPolicy } from '@muster/crd-schema';
import { Services } from '@muster/kube-client';
import { claim, controllerReference, isControlledBy, type Labels } from '@muster/labels';
import {
  createService,
  deleteServices,
  headlessService,
  isHeadless,
  portsOf,
  repairService,
} from '@muster/service-control';
import type { PodSpec } from '@muster/kubernetes-api/core/v1';
import type { Replica } from '../framework.ts';
import type { CachedJob } from '../job-source.ts';
import type { CachedPod } from '../pods/pod-source.ts';
import type { Scene } from '../scene.ts';

/** The layout that the job's pods were made for. A change of the annotation waits until there are none. */
export function layoutOf(
  pods: readonly CachedPod[],
  { metadata }: CachedJob,
): TrainingPolicy['services'] | undefined {
  const pod = pods.find((each) => isControlledBy(each, metadata));
  return pod && (pod.sharesService ? 'per-job' : 'per-replica');
}

/** What gives a pod the name `<pod>.<job>` under the job's one Service. */
export function sharedServiceFor({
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

export function keepSharedService({ framework, job, observed, sources, limit }: Scene): Work {
  const { namespace, name, selector } = job;
  const { mainContainer, port } = framework.kind;
  const ports = portsOf(job.group(framework.lead(job))?.template.spec, mainContainer, port.name);
  const wanted = headlessService({ namespace, name, labels: selector, ports });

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
      : createService(wanted, controllerReference(job));
  const actions = [
    ...(write ? [write] : []),
    ...claims.adopt.map((service) => adopt(Services, service, job)),
    ...claims.release.map((service) => release(Services, service, job)),
    ...deleteServices(claims.owned.filter((service) => service !== own)),
  ];
  return combine({ actions: actions.slice(0, limit) }, namesTaken(Services, holder ? [holder] : [], job));
}
