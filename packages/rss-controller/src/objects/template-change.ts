import { createHash } from 'node:crypto';
import { canonicalize } from '@muster/crd-schema';
import type { StoredMeta } from '@muster/kube-client';
import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';

/**
 * On a child: a digest of what we last wrote to it. For a workload it also holds the generation that the write
 * produced.
 */
export const WRITTEN_ANNOTATION = 'muster/written';
/** `kubectl rollout restart` sets this annotation. Removing it would restart the pods again. */
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** What it takes to tell whether a workload has the template that we want. */
export interface TemplateState {
  readonly generation: number;
  readonly fingerprint: string;
  readonly written: string | undefined;
  readonly restartedAt: string | undefined;
}

export function templateStateOf(metadata: StoredMeta, template: PodTemplateSpec = {}): TemplateState {
  return {
    generation: metadata.generation ?? 0,
    fingerprint: fingerprintOf(template),
    written: metadata.annotations?.[WRITTEN_ANNOTATION],
    restartedAt: template.metadata?.annotations?.[RESTARTED_AT],
  };
}

export interface TemplateChange {
  readonly isUpToDate: boolean;
  /** The workload's annotations and template, to include in any strategic-merge patch that changes its spec. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly template?: object;
  /** Annotations to set when the spec needs no patch. */
  readonly correction?: Readonly<Record<string, string>>;
}

/**
 * Compares a workload's template with the wanted one. A mutating webhook may rewrite a template as it is stored, and a
 * newer Kubernetes may add defaults that we do not know. So a template that differs still counts as up to date if we
 * wrote it and nobody has changed the spec since.
 */
export function templateChange(live: TemplateState, wanted: PodTemplateSpec): TemplateChange {
  const fingerprint = fingerprintOf(wanted);
  if (fingerprint === live.fingerprint) return { isUpToDate: true };
  const [now, next] = [0, 1].map((step) => `${fingerprint}@${live.generation + step}`) as [string, string];
  const annotations = { ...wanted.metadata?.annotations, [RESTARTED_AT]: live.restartedAt };
  return {
    isUpToDate: live.written === now || live.written === next,
    annotations: { [WRITTEN_ANNOTATION]: next },
    template: { $patch: 'replace', ...wanted, metadata: { ...wanted.metadata, annotations } },
    // Our write did not raise the generation. Record the present one, or someone else's next edit would pass for ours.
    ...(live.written === next && { correction: { [WRITTEN_ANNOTATION]: now } }),
  };
}

export function digest(value: unknown): string {
  return createHash('sha256')
    .update(JSON.stringify(value ?? null))
    .digest('hex')
    .slice(0, 16);
}

/**
 * Uniffle's operator orders everything derived from `hostPathMounts` at random. That order means nothing, so it is
 * ignored.
 */
function fingerprintOf({ metadata, spec }: PodTemplateSpec): string {
  return digest(
    canonicalize('PodTemplateSpec', {
      metadata: {
        labels: metadata?.labels,
        annotations: { ...metadata?.annotations, [RESTARTED_AT]: undefined },
      },
      spec: {
        ...spec,
        volumes: sortBy(spec?.volumes, ({ name }) => name),
        initContainers: spec?.initContainers?.map(inFixedOrder),
        containers: spec?.containers?.map(inFixedOrder),
      },
    }),
  );
}

function inFixedOrder(container: Container): Container {
  const { command, lifecycle, volumeMounts } = container;
  const exec = { command: lifecycle?.preStop?.exec?.command?.map(sortScript) };
  return {
    ...container,
    command: command?.map(sortScript),
    lifecycle: { ...lifecycle, preStop: { ...lifecycle?.preStop, exec } },
    volumeMounts: sortBy(volumeMounts, ({ mountPath }) => mountPath),
  };
}

function sortScript(script: string): string {
  const steps = script.split(';');
  const isAll = (start: string) => steps.every((step) => step.startsWith(start));
  return isAll('rm -rf ') || isAll('chown -R ') ? steps.sort().join(';') : script;
}

function sortBy<T>(items: readonly T[] | undefined, key: (item: T) => string): T[] | undefined {
  return items?.toSorted((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)));
}
