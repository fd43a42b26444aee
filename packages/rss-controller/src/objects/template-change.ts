import { createHash } from 'node:crypto';
import { meaningOf } from '@muster/crd-schema';
import type { StoredMeta } from '@muster/kube-client';
import type { Container, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';

/** On a child: a digest of what we last wrote to it, and for a workload the generation that this gave. */
export const WRITTEN_ANNOTATION = 'muster/written';
/** `kubectl rollout restart` sets it. Taking it away would restart the pods once more. */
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
  readonly isInLine: boolean;
  /** For the workload's `metadata` and `spec`, in a strategic patch that changes the spec in any way. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly template?: object;
  /** For its `metadata`, when the spec needs no patch. */
  readonly correction?: Readonly<Record<string, string>>;
}

/**
 * A policy engine may rewrite a template as it is stored, and a newer Kubernetes may have defaults that we do not
 * know. So a template also counts as ours for as long as nobody has changed the spec since we wrote it.
 */
export function templateChange(live: TemplateState, wanted: PodTemplateSpec): TemplateChange {
  const fingerprint = fingerprintOf(wanted);
  if (fingerprint === live.fingerprint) return { isInLine: true };
  const [now, next] = [0, 1].map((step) => `${fingerprint}@${live.generation + step}`) as [string, string];
  const annotations = { ...wanted.metadata?.annotations, [RESTARTED_AT]: live.restartedAt };
  return {
    isInLine: live.written === now || live.written === next,
    annotations: { [WRITTEN_ANNOTATION]: next },
    template: { $patch: 'replace', ...wanted, metadata: { ...wanted.metadata, annotations } },
    // Our write changed nothing, so the next generation will be someone else's.
    ...(live.written === next && { correction: { [WRITTEN_ANNOTATION]: now } }),
  };
}

export function digest(value: unknown): string {
  return createHash('sha256')
    .update(JSON.stringify(value ?? null))
    .digest('hex')
    .slice(0, 16);
}

/** The Go operator put all that comes from `hostPathMounts` in a random order, which changes nothing in a pod. */
function fingerprintOf({ metadata, spec }: PodTemplateSpec): string {
  return digest(
    meaningOf('PodTemplateSpec', {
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
