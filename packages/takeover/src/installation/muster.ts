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

export interface Component {
  readonly program: (typeof COMPONENTS)[number];
  readonly deployment: Deployment;
  readonly wanted: number;
}

export interface Operator extends Component {
  readonly setup: Setup;
}

export interface Webhook extends Component {
  readonly settings: WebhookSettings;
}

const labelOf = ({ metadata }: Deployment, key: string): string | undefined =>
  metadata.labels?.[`app.kubernetes.io/${key}`];

/** The one release that matches. If both its namespace and its name are given, it need not be installed any more. */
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

/** `wanted` is NaN if the annotation is not a valid count. */
export function componentsOf(deployments: readonly Deployment[], release: ReleaseName): Component[] {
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
export function readComponents(components: readonly Component[]): {
  operators: Operator[];
  webhooks: Webhook[];
} {
  const read = components.map((component) => {
    if (Number.isNaN(component.wanted))
      throw new TakeoverError(`${nameOf(component.deployment)}: set its annotation ${REPLICAS} to 1 or more`);
    try {
      return readComponent(component);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      throw new TakeoverError(
        `${nameOf(component.deployment)}: ${error.message}; correct its arguments, or use the plugin of its version`,
      );
    }
  });
  return {
    operators: read.filter((each) => 'setup' in each),
    webhooks: read.filter((each) => 'settings' in each),
  };
}

function readComponent(component: Component): Operator | Webhook {
  const { program, deployment } = component;
  const context = { log, ownNamespace: deployment.metadata.namespace };
  switch (program) {
    case 'training-operator': {
      const { flags, env } = invocationOf(deployment, program, trainingFlags);
      // The template file is in the operator's pod, so it cannot be read here. It affects only pods that are yet to be
      // created. A dry run reads no logs either, and would wait for them.
      const forDryRun = { ...flags, 'pytorch-init-container-template-file': '', 'keep-failure-logs': false };
      return { ...component, setup: setUpTraining(forDryRun, { ...context, env }) };
    }
    case 'rss-operator': {
      const { flags, env } = invocationOf(deployment, program, shuffleFlags);
      return { ...component, setup: setUpShuffle(flags, { ...context, env }) };
    }
    case 'webhook-server': {
      const { flags, env } = invocationOf(deployment, program, webhookFlags);
      return { ...component, settings: setUpWebhook(flags, { ...context, env }) };
    }
  }
}
