// A CRD checks only the shape of a pod template. The API server checks its values when a pod is created from it, which
// may be hours later for a queued job. These are the common mistakes among those that it always refuses.

import { parseQuantity } from '@muster/kubernetes-api';
import type {
  Container,
  EnvVar,
  PodSpec,
  PodTemplateSpec,
  ResourceRequirements,
} from '@muster/kubernetes-api/core/v1';
import { isLabelValue } from '@muster/labels';
import {
  alternatives,
  entryPath,
  invalid,
  type FieldError,
  type Problems,
} from '../validation/field-error.ts';
import { own, quote } from '../validation/json.ts';
import type { TrainingKind } from './kind.ts';
import { replicaMapOf, replicasOf } from './layout.ts';

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/;
const PULL_POLICIES = ['Always', 'IfNotPresent', 'Never'];
const SIDECAR_ONLY_FIELDS = ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'] as const;
/** The controller sets these labels itself, whatever the template says. */
const OWN_LABEL_PREFIX = 'training.kubeflow.org/';
const NANOS_PER_UNIT = 1_000_000_000n;

/** `spec` has been pruned: its fields have the right types, but required ones may be missing. */
export function checkPodTemplates(kind: TrainingKind, spec: unknown): FieldError[] {
  return Object.entries(replicaMapOf(kind, spec)).flatMap(([type, entry]) => {
    if (!entry.template || replicasOf(kind, type, entry) === 0) return [];
    const path = `${entryPath(`spec.${kind.replicaField}`, type)}.template`;
    return [...checkTemplate(entry.template, path, own(kind.addedVolumes, type) ?? [])];
  });
}

export function* checkTemplate(
  { metadata, spec }: PodTemplateSpec,
  path: string,
  addedVolumes: readonly string[],
): Problems {
  for (const [key, value] of Object.entries(metadata?.labels ?? {})) {
    if (value !== '' && !isLabelValue(value) && !key.startsWith(OWN_LABEL_PREFIX)) {
      const message = `must be at most 63 letters, digits, "-", "_" and ".", and start and end with a letter or digit`;
      yield invalid(entryPath(`${path}.metadata.labels`, key), `${message}, not ${quote(value)}`);
    }
  }
  if (!spec) return;
  yield* checkVolumes(spec, `${path}.spec`, addedVolumes);
  yield* checkContainers(spec, `${path}.spec`, addedVolumes);
}

function* checkName(name: string | undefined, path: string): Problems {
  if (name && !DNS_LABEL.test(name)) {
    const message =
      'must be at most 63 lower-case letters, digits and "-", and start and end with a letter or digit';
    yield invalid(`${path}.name`, `${message}, not ${quote(name)}`);
  }
}

function* checkVolumes({ volumes = [] }: PodSpec, path: string, added: readonly string[]): Problems {
  for (const [index, { name, ...sources }] of volumes.entries()) {
    const at = entryPath(`${path}.volumes`, index);
    yield* checkName(name, at);
    if (added.includes(name))
      yield invalid(`${at}.name`, 'is the name of a volume that the operator adds; choose another');
    const kinds = Object.keys(sources);
    if (kinds.length > 1) yield invalid(at, `must have one source, not ${kinds.join(' and ')}`);
  }
}

function* checkContainers(spec: PodSpec, path: string, addedVolumes: readonly string[]): Problems {
  const { containers = [], initContainers = [], ephemeralContainers = [], volumes = [] } = spec;
  const volumeNames = new Set([...addedVolumes, ...volumes.map(({ name }) => name)]);
  const containerNames = new Set(containers.map(({ name }) => name));
  for (const [index, container] of containers.entries())
    yield* checkContainer(container, entryPath(`${path}.containers`, index), volumeNames);

  for (const [index, container] of initContainers.entries()) {
    const at = entryPath(`${path}.initContainers`, index);
    yield* checkContainer(container, at, volumeNames);
    if (!container.image) yield invalid(`${at}.image`, 'is required');
    if (container.name && containerNames.has(container.name))
      yield invalid(`${at}.name`, 'is also the name of a container; choose another');
    for (const field of SIDECAR_ONLY_FIELDS) {
      if (container[field] && container.restartPolicy !== 'Always')
        yield invalid(`${at}.${field}`, 'may be set on an init container only with restartPolicy: Always');
    }
  }
  if (ephemeralContainers.length > 0)
    yield invalid(
      `${path}.ephemeralContainers`,
      'cannot be set on a new pod; use kubectl debug on a running one',
    );
}

function* checkContainer(container: Container, path: string, volumeNames: ReadonlySet<string>): Problems {
  const { name, imagePullPolicy, env = [] } = container;
  yield* checkName(name, path);
  if (imagePullPolicy && !PULL_POLICIES.includes(imagePullPolicy))
    yield invalid(
      `${path}.imagePullPolicy`,
      `must be ${alternatives(PULL_POLICIES)}, not ${quote(imagePullPolicy)}`,
    );

  for (const field of ['volumeMounts', 'volumeDevices'] as const) {
    for (const [index, { name: volume }] of (container[field] ?? []).entries()) {
      if (volume && !volumeNames.has(volume))
        yield invalid(
          `${entryPath(`${path}.${field}`, index)}.name`,
          `there is no volume ${quote(volume)}; add it to the pod's volumes`,
        );
    }
  }
  yield* checkEnv(env, `${path}.env`);
  yield* checkPorts(container, path);
  yield* checkResources(container.resources ?? {}, `${path}.resources`);
}

export function* checkEnv(env: readonly EnvVar[], path: string): Problems {
  for (const [index, { value, valueFrom }] of env.entries())
    if (value && valueFrom) yield invalid(entryPath(path, index), 'must have value or valueFrom, not both');
}

function* checkPorts({ ports = [] }: Container, path: string): Problems {
  for (const [index, { name, containerPort }] of ports.entries()) {
    const at = entryPath(`${path}.ports`, index);
    if (containerPort < 1 || containerPort > 65535)
      yield invalid(`${at}.containerPort`, `must be from 1 to 65535, not ${containerPort}`);
    if (name && !PORT_NAME.test(name)) {
      const message =
        'must be at most 15 lower-case letters, digits and single inner hyphens, with at least one letter';
      yield invalid(`${at}.name`, `${message}, not ${quote(name)}`);
    }
  }
}

/** A resource of a device plugin, such as a GPU. It can be neither shared nor overcommitted. */
const isExtended = (resource: string): boolean =>
  resource.includes('/') && !resource.includes('kubernetes.io/');

export function* checkResources(
  { requests = {}, limits = {} }: ResourceRequirements,
  path: string,
): Problems {
  for (const [resource, amount] of Object.entries(limits)) {
    if (isExtended(resource) && (parseQuantity(amount)?.nanos ?? 0n) % NANOS_PER_UNIT !== 0n)
      yield invalid(entryPath(`${path}.limits`, resource), `must be a whole number, not ${quote(amount)}`);
  }
  for (const [resource, amount] of Object.entries(requests)) {
    const at = entryPath(`${path}.requests`, resource);
    const limit = own(limits, resource);
    const [requested, allowed] = [parseQuantity(amount)?.nanos, parseQuantity(limit)?.nanos];
    if (requested === undefined) continue;
    if (isExtended(resource) && requested !== allowed) yield invalid(at, 'needs a limit of the same amount');
    else if (allowed !== undefined && requested > allowed)
      yield invalid(at, `must be at most its limit of ${quote(limit)}, not ${quote(amount)}`);
  }
}
