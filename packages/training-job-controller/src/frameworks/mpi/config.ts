import type { MPIJobSpec } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { childResourceSource } from '../../child-resources/source.ts';
import type { ChildResource } from '../../framework.ts';
import type { Job } from '../../job.ts';
import type { ReplicaStates } from '../../pods/replica-states.ts';
import { hostFilesExcess } from '../../size.ts';
import { shellWord } from '../shell.ts';
import { kubexec } from './kubexec.ts';

export const configName = (job: Job): string => `${job.name}-config`;

/** A launcher with GPUs takes part in the work. From any other launcher, the node's GPUs are hidden. */
export function hasGpuLauncher(job: Job): boolean {
  const containers = job.group('Launcher')?.template.spec?.containers ?? [];
  return containers.some(({ resources }) =>
    Object.keys(resources?.limits ?? {}).some((name) => name.includes('gpu')),
  );
}

export const config: ChildResource<MPIJobSpec> = {
  source: childResourceSource(ConfigMaps, ({ data }) => ({ content: { data } })),
  lifetime: 'job',
  holds: 'pods',
  mountedBy: 'Launcher',
  name: configName,
  wanted: (job, { replicas }) => ({
    labels: { app: job.name },
    content: { data: filesOf(job, runningWorkers(replicas)) },
  }),
};

/** The ConfigMap grows as workers start. It is measured with all of them running, or it could fit now and be refused later. */
export function configExcess(job: Job<MPIJobSpec>): string | undefined {
  return hostFilesExcess(filesOf(job, job.hosts('Worker')));
}

function filesOf(job: Job<MPIJobSpec>, running: readonly string[]): Record<string, string> {
  const slots = job.spec.slotsPerWorker ?? 1;
  const launcher = hasGpuLauncher(job) ? [job.host('Launcher')] : [];
  return {
    hostfile: lines([...launcher, ...job.hosts('Worker')].map((host) => `${host} slots=${slots}`)),
    'discover_hosts.sh': script(
      [...launcher, ...running].map((host) => `echo ${shellWord(`${host}:${slots}`)}`),
    ),
    'kubexec.sh': script(kubexec(job)),
  };
}

function runningWorkers(replicas: ReplicaStates): string[] {
  return replicas
    .inState('running')
    .flatMap(({ type, pod }) => (type === 'Worker' && pod ? [pod.metadata.name] : []))
    .sort();
}

const lines = (texts: readonly string[]): string => texts.map((text) => `${text}\n`).join('');
const script = (commands: readonly string[]): string => lines(['#!/bin/sh', ...commands]);
