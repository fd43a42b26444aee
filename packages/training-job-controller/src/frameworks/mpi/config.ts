import type { MPIJobSpec } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { type Companion, companionSource } from '../../companions/companion.ts';
import type { Job } from '../../job.ts';
import type { Census } from '../../pods/census.ts';
import { shellWord } from '../shell.ts';

export const CONFIG_PATH = '/etc/mpi';
export const KUBECTL_PATH = '/opt/kube';

export const configName = (job: Job): string => `${job.name}-config`;

/** A launcher with GPUs takes part in the work. Any other is kept away from the node's GPUs. */
export function hasGpuLauncher(job: Job): boolean {
  const containers = job.group('Launcher')?.template.spec?.containers ?? [];
  return containers.some(({ resources }) =>
    Object.keys(resources?.limits ?? {}).some((name) => name.includes('gpu')),
  );
}

export const config: Companion<MPIJobSpec> = {
  source: companionSource(ConfigMaps, ({ data }) => ({ content: { data } })),
  lifetime: 'job',
  holds: 'pods',
  name: configName,
  wanted(job, { census }) {
    const slots = job.spec.slotsPerWorker ?? 1;
    const launcher = hasGpuLauncher(job) ? [job.host('Launcher')] : [];
    const data = {
      hostfile: lines([...launcher, ...job.hosts('Worker')].map((host) => `${host} slots=${slots}`)),
      'discover_hosts.sh': script(
        [...launcher, ...runningWorkers(census)].map((host) => `echo ${shellWord(`${host}:${slots}`)}`),
      ),
      'kubexec.sh': kubexec(job.spec.mainContainer),
    };
    return { labels: { app: job.name }, content: { data } };
  },
};

function runningWorkers(census: Census): string[] {
  return census
    .inState('running')
    .flatMap(({ type, pod }) => (type === 'Worker' && pod ? [pod.metadata.name] : []))
    .sort();
}

/** Like ssh, it takes a host and then words that the far side's shell reads as one command. */
function kubexec(container: string | undefined): string {
  const choice = container ? ` --container ${shellWord(container)}` : '';
  return script([
    'set -x',
    'pod=$1',
    'shift',
    `exec ${KUBECTL_PATH}/kubectl exec "$pod"${choice} -- /bin/sh -c "$*"`,
  ]);
}

const lines = (texts: readonly string[]): string => texts.map((text) => `${text}\n`).join('');
const script = (commands: readonly string[]): string => lines(['#!/bin/sh', ...commands]);
