import { isDeepStrictEqual } from 'node:util';
import type { Container, EnvVar, PodSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { isFields } from '../json.ts';
import { isStoredKey } from '../stored-keys.ts';
import { filterKeys } from './metadata.ts';
import type { Finding, SourceJob } from './source-job.ts';
import { RESERVED } from './variables.ts';

/** The name of the trainer's container, and of its replicated job. */
export const NODE = 'node';

const DEFAULT_CONTAINER = /^kubectl\.kubernetes\.io\/default-(logs-)?container$/;
const APP_ARMOR = 'container.apparmor.security.beta.kubernetes.io/';
const POD_SET_GROUP = 'kueue.x-k8s.io/podset-group-name';

const IGNORED_FIELDS = {
  restartPolicy: "is left out, since the replica's restartPolicy overrode it",
  hostname: 'is left out, since a TrainJob names each pod itself; use the variables that hold the addresses',
  subdomain:
    "is left out, since a TrainJob's pods are under the job's name; use the variables that hold the addresses",
};

export interface ConvertedTemplate {
  readonly template: PodTemplateSpec & { readonly spec: PodSpec };
  readonly findings: readonly Finding[];
}

/** The chosen template, with its main container named `node`. Every other container gets `variables`, as it did before. */
export function convertTemplate(job: SourceJob, variables: readonly EnvVar[]): ConvertedTemplate {
  const path = `${job.chosen.path}.template`;
  const { metadata = {}, spec: written = { containers: [] } } = job.chosen.template;
  const names = newNames(job, written);
  const { restartPolicy, hostname, subdomain, ...spec } = withReferences(written, names) as PodSpec;
  const renamed = (container: Container) => ({
    ...container,
    name: names.get(container.name) ?? container.name,
  });

  const containers = spec.containers.map(renamed).map((container, position) => {
    const { env, findings } = ownVariables(job, container, variables, `${path}.spec.containers[${position}]`);
    const all = container.name === NODE ? env : [...env, ...variables];
    return { container: { ...container, env: all.length > 0 ? all : undefined }, findings };
  });
  const gates = spec.schedulingGates?.filter(({ name }) => !name.startsWith('kueue.x-k8s.io/'));
  const ofPod = podMetadata(metadata, names, `${path}.metadata`);
  return {
    template: {
      metadata: ofPod.metadata,
      spec: {
        ...spec,
        schedulingGates: gates?.length ? gates : undefined,
        initContainers: spec.initContainers?.map(renamed),
        containers: containers.map(({ container }) => container),
      },
    },
    findings: [
      ...ofPod.findings,
      ...Object.entries(IGNORED_FIELDS)
        .filter(([field]) => field in written)
        .map(([field, message]) => ({ path: `${path}.spec.${field}`, message })),
      ...containers.flatMap(({ findings }) => findings),
      ...(gates?.length === spec.schedulingGates?.length
        ? []
        : [
            {
              path: `${path}.spec.schedulingGates`,
              message: "Kueue's gates are left out; it adds them again",
            },
          ]),
      ...(names.has(NODE)
        ? [
            {
              path: `${path}.spec`,
              message: `the container ${NODE} is now ${names.get(NODE)}, since the trainer has that name`,
            },
          ]
        : []),
    ],
  };
}

function newNames({ kind }: SourceJob, { containers, initContainers = [] }: PodSpec): Map<string, string> {
  const taken = new Set([...containers, ...initContainers].map(({ name }) => name));
  const names = new Map([[kind.mainContainer ?? NODE, NODE]]);
  let number = 2;
  while (taken.has(`${NODE}-${number}`)) number += 1;
  return taken.has(NODE) ? names.set(NODE, `${NODE}-${number}`) : names;
}

/** Variables and downward API volumes name a container in `resourceFieldRef.containerName`. */
function withReferences(value: unknown, names: ReadonlyMap<string, string>, key?: string): unknown {
  if (Array.isArray(value)) return value.map((each) => withReferences(each, names));
  if (!isFields(value)) return value;
  if (key === 'resourceFieldRef' && typeof value.containerName === 'string')
    return { ...value, containerName: names.get(value.containerName) ?? value.containerName };
  return Object.fromEntries(
    Object.entries(value).map(([field, each]) => [field, withReferences(each, names, field)]),
  );
}

/** A container's own variables, without those that are set again after them: a TrainJob allows each name only once. */
function ownVariables(
  { policy }: SourceJob,
  { name: container, env = [] }: Container,
  added: readonly EnvVar[],
  path: string,
) {
  const whyDropped = ({ name }: EnvVar): string | undefined => {
    if (RESERVED[policy].includes(name) && (container === NODE || policy === 'torch'))
      return `${name} is left out, since a TrainJob sets it itself; to use another value, pass it in the command`;
    if (added.some((each) => each.name === name))
      return `${name} is replaced by the variable of that name that every pod gets; rename it if you need this value`;
    return undefined;
  };
  const reasons = env.map(whyDropped);
  return {
    env: env.filter((_, position) => !reasons[position]),
    findings: reasons.flatMap((message, position): Finding[] =>
      message && !added.some((each) => isDeepStrictEqual(each, env[position]))
        ? [{ path: `${path}.env[${position}]`, message }]
        : [],
    ),
  };
}

function podMetadata(written: ObjectMeta, names: ReadonlyMap<string, string>, path: string) {
  const { labels, annotations, findings } = filterKeys(written, path, (key) => {
    if (key === POD_SET_GROUP)
      return 'is left out, since all pods are now one pod set, which Kueue places together';
    return isStoredKey(key) ? 'is left out, since it is about the stored job' : undefined;
  });
  const renamed = Object.entries(annotations ?? {}).map(([key, value]): [string, string] => {
    if (DEFAULT_CONTAINER.test(key)) return [key, names.get(value) ?? value];
    const container = key.startsWith(APP_ARMOR) && names.get(key.slice(APP_ARMOR.length));
    return [container ? APP_ARMOR + container : key, value];
  });
  const { finalizers } = written;
  const unused = Object.keys(written).filter(
    (field) => !['labels', 'annotations', 'finalizers'].includes(field),
  );
  return {
    metadata: (labels ?? annotations ?? finalizers) && {
      labels,
      annotations: annotations && Object.fromEntries(renamed),
      finalizers,
    },
    findings: [
      ...findings,
      ...unused.map((field) => ({
        path: `${path}.${field}`,
        message: 'is left out, since it had no effect',
      })),
    ],
  };
}
