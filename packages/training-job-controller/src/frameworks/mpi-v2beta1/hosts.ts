// How the launcher finds its workers: the Service gives each pod a DNS name, and the ConfigMap lists those names.

import type { MPIJobV2beta1Spec } from '@muster/crd-schema';
import { ConfigMaps, Services } from '@muster/kube-client';
import { childResourceSource } from '../../child-resources/source.ts';
import type { ChildResource } from '../../framework.ts';
import type { Job } from '../../job.ts';
import { hostFilesExcess } from '../../size.ts';
import { shellWord } from '../shell.ts';

export const CONFIG_PATH = '/etc/mpi';
export const HOSTFILE = `${CONFIG_PATH}/hostfile`;

export const configName = (job: Job): string => `${job.name}-config`;

export const service: ChildResource<MPIJobV2beta1Spec> = {
  source: childResourceSource(
    Services,
    ({ spec: { clusterIP, selector, publishNotReadyAddresses } = {} }) => ({
      content: {
        spec: { clusterIP, selector, publishNotReadyAddresses: publishNotReadyAddresses || undefined },
      },
    }),
  ),
  lifetime: 'job',
  holds: 'pods',
  name: (job) => job.name,
  wanted: (job) => ({
    labels: { app: job.name },
    // A launcher that is also a worker has to resolve its own name as soon as it starts.
    content: {
      spec: {
        clusterIP: 'None',
        selector: job.selector,
        // A launcher that is a worker has to find itself, and a pod that restarts in place has to keep its name.
        ...((job.spec.runLauncherAsWorker || job.policy.restartStrategy === 'in-place') && {
          publishNotReadyAddresses: true,
        }),
      },
    },
  }),
};

export const hostFiles: ChildResource<MPIJobV2beta1Spec> = {
  source: childResourceSource(ConfigMaps, ({ data }) => ({ content: { data } })),
  lifetime: 'job',
  holds: 'pods',
  mountedBy: 'Launcher',
  name: configName,
  wanted(job, { replicas }) {
    const running = replicas.inState('running').filter(({ type }) => type === 'Worker');
    const names = running.map(({ index }) => job.podName('Worker', index));
    return { labels: { app: job.name }, content: { data: filesOf(job, names.sort()) } };
  },
};

/** The ConfigMap grows as workers start. It is measured with all of them running, or it could fit now and be refused later. */
export function hostFilesExcessOf(job: Job<MPIJobV2beta1Spec>): string | undefined {
  return hostFilesExcess(filesOf(job, job.hosts('Worker')));
}

/** `hostfile` lists every worker that the spec asks for. Elastic Horovod runs `discover_hosts.sh` to learn which ones run. */
function filesOf(job: Job<MPIJobV2beta1Spec>, running: readonly string[]): Record<string, string> {
  const { mpiImplementation, slotsPerWorker, runLauncherAsWorker } = job.spec;
  const { clusterDomain } = job.settings;
  const suffix = `.${job.name}.${job.namespace}.svc${clusterDomain && `.${clusterDomain}`}`;
  const addresses = (workers: readonly string[], launcherDomain = ''): string[] => [
    ...(runLauncherAsWorker ? [job.podName('Launcher') + suffix + launcherDomain] : []),
    ...workers.map((pod) => pod + suffix),
  ];
  // Intel MPI knows its own host only by the full name. Given less, it tries SSH to the launcher, which has no sshd.
  const launcherDomain = mpiImplementation === 'Intel' && !clusterDomain ? '.cluster.local' : '';
  const slots = mpiImplementation === 'OpenMPI' ? ` slots=${slotsPerWorker}` : `:${slotsPerWorker}`;
  return {
    hostfile: addresses(job.hosts('Worker'), launcherDomain)
      .map((address) => `${address}${slots}\n`)
      .join(''),
    'discover_hosts.sh': `#!/bin/sh\n${addresses(running)
      .map((address) => `echo ${shellWord(address)}\n`)
      .join('')}`,
  };
}
