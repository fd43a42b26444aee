import { expect } from '@jest/globals';
import type { RuntimeObject, TrainJobObject } from '@muster/crd-schema';
import type { Container, Pod, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { resolveTrainJob } from '@muster/trainjob-controller';
import { type Manifest, parseManifests } from '../read/parse.ts';
import { renderManifests } from '../render/render.ts';
import { validateManifest } from '../validate.ts';
import { convertManifests, type ConvertOptions } from './convert.ts';
import { standardRuntime } from './runtime.ts';
import type { MlPolicyName } from './source-job.ts';

export const manifestsOf = (...objects: object[]): Manifest[] =>
  parseManifests(Buffer.from(JSON.stringify(objects, undefined, 1)), 'job.json');

export const errorsOf = (manifest: Manifest) =>
  validateManifest(manifest).filter(({ severity }) => severity === 'error');

/** Converts one valid job, and resolves the result as the operator would. */
export function convertOne(manifest: Manifest, options?: ConvertOptions) {
  expect(errorsOf(manifest)).toEqual([]);
  const [{ objects = [], problems = [], notes = [] } = {}] = convertManifests([manifest], options);
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  const job = objects.at(-1) as TrainJobObject;
  const standard = () =>
    standardRuntime(job.spec?.runtimeRef.name.replace('-distributed', '') as MlPolicyName);
  const runtime = objects.length > 1 ? (objects[0] as RuntimeObject) : standard();
  const named = { ...job, metadata: { name: 'generated', ...job.metadata } };
  const resolved = resolveTrainJob(named, runtime);
  const warnings = Object.fromEntries(problems.map(({ path, message }) => [path, message]));
  return { job, runtime, resolved, nodes: resolved.replicatedJobs[0], warnings, notes };
}

/** The original's pods, in order of rank. */
export function originalPods(manifest: Manifest): Pod[] {
  const pods = [...renderManifests([manifest])].flatMap(({ objects }) =>
    objects.filter(({ kind }) => kind === 'Pod'),
  ) as Pod[];
  return pods.sort((a, b) =>
    (a.metadata?.name ?? '').localeCompare(b.metadata?.name ?? '', 'en', { numeric: true }),
  );
}

/** A container's variables as the kubelet would set them in the pod of this index. */
export function variablesIn({ env = [] }: Container, job: string, index: number): Record<string, string> {
  const fields: Record<string, string> = {
    "metadata.labels['jobset.sigs.k8s.io/jobset-name']": job,
    "metadata.annotations['batch.kubernetes.io/job-completion-index']": String(index),
  };
  const values: Record<string, string> = {};
  for (const { name, value = '', valueFrom } of env) {
    values[name] = valueFrom
      ? (fields[valueFrom.fieldRef?.fieldPath ?? ''] ?? JSON.stringify(valueFrom))
      : value.replace(/\$\((\w+)\)/g, (reference, other: string) => values[other] ?? reference);
  }
  return values;
}

/** Every variable of each of the original's containers has the same value in the TrainJob, but for the new host names. */
export function expectSameVariables(
  manifest: Manifest,
  template: PodTemplateSpec,
  except: readonly string[],
): void {
  const name = manifest.object.metadata?.name ?? '';
  const pods = originalPods(manifest);
  const hosts = new Map(pods.map(({ metadata }, rank) => [metadata?.name, `${name}-node-0-${rank}.${name}`]));
  expect(pods.length).toBeGreaterThan(0);
  pods.forEach((pod, rank) =>
    pod.spec?.containers.forEach((container, position) => {
      const expected = Object.entries(variablesIn(container, name, rank))
        .filter(([variable]) => !except.includes(variable))
        .map(([variable, value]) => [
          variable,
          value.replace(/[a-z0-9-]+/g, (word) => hosts.get(word) ?? word),
        ]);
      expect(variablesIn(template.spec.containers[position], name, rank)).toMatchObject(
        Object.fromEntries(expected),
      );
    }),
  );
}
