import {
  type Configuration,
  Configurations,
  DIGEST_ANNOTATION,
  SHUFFLE_CONFIGURATION,
  TRAINING_CONFIGURATION,
} from '@muster/admission-webhook';
import type { Resource } from '@muster/kube-client';
import type { Group } from './groups.ts';
import type { Webhook } from './muster.ts';

/** A webhook configuration that a Go program and Muster both know by one name. */
export interface Registration {
  readonly key: 'training' | 'shuffleValidating' | 'shuffleMutating';
  readonly group: Group;
  readonly resource: Resource<Configuration>;
  readonly name: string;
}

const { Validating, Mutating } = Configurations;

export const REGISTRATIONS: readonly Registration[] = [
  { key: 'training', group: 'training', resource: Validating, name: TRAINING_CONFIGURATION },
  { key: 'shuffleValidating', group: 'shuffle', resource: Validating, name: SHUFFLE_CONFIGURATION },
  { key: 'shuffleMutating', group: 'shuffle', resource: Mutating, name: SHUFFLE_CONFIGURATION },
];

/** Whether the webhook takes the place of a Go program's webhook for this group. mpi-operator has none. */
export function serves({ settings }: Webhook, group: Group): boolean {
  if (group === 'mpi') return false;
  return group === 'shuffle' ? settings.shuffle !== undefined : settings.kinds.length > 0;
}

/**
 * Whether the configuration's address is one of Muster's webhooks. Muster's annotation does not show that, because
 * Uniffle's webhook keeps the annotation when it overwrites the configuration.
 */
export function pointsTo(configuration: Configuration | undefined, webhooks: readonly Webhook[]): boolean {
  const { url, service } = configuration?.webhooks?.[0]?.clientConfig ?? {};
  return webhooks.some(({ settings: { address } }) =>
    'url' in address
      ? url?.startsWith(`${address.url}/`)
      : service?.namespace === address.service.namespace && service.name === address.service.name,
  );
}

/** A copy without what the API server and Muster add, so that it can be stored again. */
export function copyOf({ metadata, webhooks = [] }: Configuration): Configuration {
  const { [DIGEST_ANNOTATION]: digest, ...annotations } = metadata?.annotations ?? {};
  return { metadata: { labels: metadata?.labels ?? {}, annotations }, webhooks };
}
