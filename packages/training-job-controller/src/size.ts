import { Buffer } from 'node:buffer';
import { type FieldError, MAX_REPLICA_TYPES, type TrainingJob } from '@muster/crd-schema';
import { describeManifest, hasBoundedTypes } from './describe-job.ts';
import type { Framework } from './framework.ts';
import type { Group, Job } from './job.ts';
import type { Settings } from './settings.ts';

const KIB = 1024;
/** Linux's MAX_ARG_STRLEN, which also counts the name, the `=` and the terminating zero. */
const MAX_VARIABLE_BYTES = 128 * KIB;
/** The largest request that etcd takes by default. */
const MAX_POD_BYTES = 1536 * KIB;
const MAX_CONFIG_MAP_BYTES = KIB ** 2;
/** Half of etcd's default quota. Once the quota is used up, etcd refuses every write in the cluster. */
const MAX_JOB_BYTES = KIB ** 3;
/** The operator's cache holds every port of every Service, so this bounds its memory. */
const MAX_SERVICE_PORTS = 200_000;
const TOO_MANY_TYPES = `must have at most ${MAX_REPLICA_TYPES} replica types, each short enough to be part of a pod's name`;

/** Why a job that passes validation is still too large to run, or would harm the cluster. It builds no pod. */
export function sizeErrors(framework: Framework, job: Job): FieldError[] {
  const message = job.isBuildable
    ? (excessOf(framework, job) ?? framework.excess?.(job))
    : !hasBoundedTypes(job.groups) && TOO_MANY_TYPES;
  const { sizePath: path = `spec.${framework.kind.replicaField}` } = framework;
  return message ? [{ type: 'Invalid', path, message }] : [];
}

/** `sizeErrors` for a valid manifest. Peers' addresses contain the job's name and namespace, so both affect the size. */
export function checkSize(
  framework: Framework,
  manifest: TrainingJob,
  settings: Partial<Settings> = {},
): FieldError[] {
  return sizeErrors(framework, describeManifest(framework, manifest, settings));
}

/** An estimate of the size of a group's largest pod, as JSON. */
export function podBytes(framework: Framework, job: Job, group: Group): number {
  return sizeOf(framework, group, variablesOf(framework, job, group));
}

/** A `Framework.excess` for a ConfigMap with these files, which list the job's hosts. */
export function hostFilesExcess(files: Readonly<Record<string, string>>): string | undefined {
  const bytes = Object.values(files).reduce((sum, text) => sum + text.length, 0);
  return bytes > MAX_CONFIG_MAP_BYTES
    ? `would list hosts in ${kib(bytes)}, and a ConfigMap holds ${kib(MAX_CONFIG_MAP_BYTES)}: use fewer workers or a shorter name`
    : undefined;
}

function excessOf(framework: Framework, job: Job): string | undefined {
  let bytes = 0;
  let ports = 0;
  for (const group of job.groups.filter(({ replicas }) => replicas > 0)) {
    const variables = variablesOf(framework, job, group);
    const [name, length = 0] = variables.find(([, each]) => each > MAX_VARIABLE_BYTES) ?? [];
    if (name !== undefined) {
      const advice = framework.longEnvAdvice ?? 'use fewer replicas or a shorter name';
      return `would make ${name} ${kib(length)} long, and Linux starts no program with a variable over ${kib(MAX_VARIABLE_BYTES)}: ${advice}`;
    }
    const each = sizeOf(framework, group, variables);
    if (each > MAX_POD_BYTES)
      return `would make ${group.type} pods of ${kib(each)}, and etcd stores none over ${kib(MAX_POD_BYTES)}: use a smaller template or fewer containers`;
    bytes += each * group.replicas;
    const main = group.template.spec?.containers.find(({ name }) => name === group.mainContainer);
    ports += (main?.ports?.length ?? 0) * group.replicas;
  }
  if (bytes > MAX_JOB_BYTES)
    return `would make pods of ${Math.ceil(bytes / KIB ** 2)} MiB in all, and a job may have ${MAX_JOB_BYTES / KIB ** 2}: use fewer replicas, or move the template's bulk into a ConfigMap`;
  if (framework.kind.hasServices && ports > MAX_SERVICE_PORTS)
    return `would make Services with ${ports} ports in all, and a job may have ${MAX_SERVICE_PORTS}: declare fewer ports, as a headless Service passes undeclared ones too`;
  return undefined;
}

type Variable = readonly [name: string, bytes: number];

/** The variables that we add to the group's last replica. Its index has the most digits, so they are the longest. */
function variablesOf(framework: Framework, job: Job, { type, replicas }: Group): Variable[] {
  return Object.entries(framework.env({ job, type, index: Math.max(0, replicas - 1) })).map(
    ([name, value]) => [name, name.length + 2 + (typeof value === 'string' ? Buffer.byteLength(value) : 0)],
  );
}

function sizeOf({ envIn }: Framework, { template }: Group, variables: readonly Variable[]): number {
  const copies = envIn ? 1 : (template.spec?.containers.length ?? 0);
  return JSON.stringify(template).length + copies * variables.reduce((sum, [, bytes]) => sum + bytes, 0);
}

export const kib = (bytes: number): string => `${Math.ceil(bytes / KIB)} KiB`;
