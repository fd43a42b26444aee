import { setUpWebhook, webhookFlags, type WebhookSettings } from '@muster/admission-webhook';
import { type Setup, UsageError } from '@muster/controller-runtime';
import { setUpShuffle, shuffleFlags } from '@muster/rss-controller';
import { setUpTraining, trainingFlags } from '@muster/training-job-controller';
import { TakeoverError } from '../error.ts';
import { type Deployment, isMusters, nameOf } from './deployment.ts';
import { invocationOf } from './invocation.ts';

const COMPONENTS = ['training-operator', 'rss-operator', 'webhook-server'] as const;
const REPLICAS = 'muster/replicas';

export interface ReleaseName {
  readonly namespace: string;
  readonly name: string;
}

export interface Part {
  readonly program: (typeof COMPONENTS)[number];
  readonly deployment: Deployment;
  readonly wanted: number;
}

export interface Operator extends Part {
  readonly setup: Setup;
}

export interface Webhook extends Part {
  readonly settings: WebhookSettings;
}

const labelOf = ({ metadata }: Deployment, key: string): string | undefined =>
  metadata.labels?.[`app.kubernetes.io/${key}`];

/** The one release that fits. Given both its namespace and its name, it need not be installed any more. */
export function findRelease(
  deployments: readonly Deployment[],
  { namespace, name }: { namespace?: string | undefined; name?: string | undefined },
): ReleaseName {
  if (namespace && name) return { namespace, name };
  const releases = deployments
    .filter(({ metadata }) => isMusters(metadata))
    .map((each) => ({ namespace: each.metadata.namespace ?? '', name: labelOf(each, 'instance') ?? '' }))
    .filter((each) => each.name && (namespace ?? each.namespace) === each.namespace)
    .filter((each) => (name ?? each.name) === each.name);
  const distinct = new Set(releases.map((each) => `${each.namespace}/${each.name}`));
  if (distinct.size > 1)
    throw new TakeoverError(
      `Muster is installed more than once (${[...distinct].join(', ')}); choose with --namespace and --release`,
    );
  if (releases[0]) return releases[0];
  throw new TakeoverError(
    `found no release of Muster${name ? ` named ${name}` : ''}${namespace ? ` in namespace ${namespace}` : ''}; ` +
      'install the chart with paused=true, or to roll back an uninstalled one give both --namespace and --release',
  );
}

/** `wanted` is NaN where the annotation is no count. */
export function partsOf(deployments: readonly Deployment[], release: ReleaseName): Part[] {
  return deployments.flatMap((deployment) => {
    const { metadata } = deployment;
    const program = COMPONENTS.find((each) => each === labelOf(deployment, 'component'));
    const isOurs =
      metadata.namespace === release.namespace && labelOf(deployment, 'instance') === release.name;
    const text = metadata.annotations?.[REPLICAS] ?? '';
    const wanted = /^[1-9]\d{0,3}$/.test(text) ? Number(text) : NaN;
    return program && isOurs && isMusters(metadata) ? [{ program, deployment, wanted }] : [];
  });
}

const ignore = (): void => undefined;
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Sets each program up from its Deployment, as it would set itself up. */
export function readParts(parts: readonly Part[]): { operators: Operator[]; webhooks: Webhook[] } {
  const read = parts.map((part) => {
    if (Number.isNaN(part.wanted))
      throw new TakeoverError(`${nameOf(part.deployment)}: set its annotation ${REPLICAS} to 1 or more`);
    try {
      return readPart(part);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      throw new TakeoverError(
        `${nameOf(part.deployment)}: ${error.message}; correct its arguments, or use the plugin of its version`,
      );
    }
  });
  return {
    operators: read.filter((each) => 'setup' in each),
    webhooks: read.filter((each) => 'settings' in each),
  };
}

function readPart(part: Part): Operator | Webhook {
  const { program, deployment } = part;
  const context = { log, ownNamespace: deployment.metadata.namespace };
  switch (program) {
    case 'training-operator': {
      const { flags, env } = invocationOf(deployment, program, trainingFlags);
      // The file is in the pod and not here, and it shapes only pods that are yet to be made.
      const withoutFile = { ...flags, 'pytorch-init-container-template-file': '' };
      return { ...part, setup: setUpTraining(withoutFile, { ...context, env }) };
    }
    case 'rss-operator': {
      const { flags, env } = invocationOf(deployment, program, shuffleFlags);
      return { ...part, setup: setUpShuffle(flags, { ...context, env }) };
    }
    case 'webhook-server': {
      const { flags, env } = invocationOf(deployment, program, webhookFlags);
      return { ...part, settings: setUpWebhook(flags, { ...context, env }) };
    }
  }
}
