import { type FlagValues, type SetupContext, UsageError } from '@muster/controller-runtime';
import { MPIJob, TRAINER_GROUP, type TrainingKind, trainingKindVersions } from '@muster/crd-schema';
import type { webhookFlags } from './flags.ts';
import {
  API_GROUPS,
  CONFIGURATIONS_OF,
  defaultsFor,
  SERVABLE_GROUPS,
  SHUFFLE_GROUP,
  TRAINING_GROUP,
} from './groups.ts';
import type { WebhookSettings } from './run-webhook.ts';

export type WebhookFlagValues = FlagValues<typeof webhookFlags>;

const MIN_CHECK_PERIOD_MS = 100;
const MIN_VALIDITY_MS = 60_000;

/** What to serve, from the flags and the environment. Throws `UsageError` for flags that cannot work. */
export function setUpWebhook(
  flags: WebhookFlagValues,
  { env, ownNamespace }: Pick<SetupContext, 'env' | 'ownNamespace'>,
): WebhookSettings {
  const groups: readonly string[] = flags['api-group'] ?? API_GROUPS;
  const defaults = defaultsFor(groups);
  const namespace = env.POD_NAMESPACE || env.MY_POD_NAMESPACE || ownNamespace || defaults.namespace;
  const service = flags['external-service'] || flags['webhook-service-name'] || defaults.service;
  const secret = { namespace, name: flags['webhook-secret-name'] || defaults.secret };
  if (flags['check-period'] < MIN_CHECK_PERIOD_MS)
    throw new UsageError('--check-period must be at least 100ms');
  return {
    kinds: groups.includes(TRAINING_GROUP)
      ? trainingKindVersions.filter((kind) => isEnabled(kind, flags))
      : [],
    shuffle: groups.includes(SHUFFLE_GROUP) ? { ignoreLastApps: flags['ignore-last-apps'] } : undefined,
    ...(groups.includes(TRAINER_GROUP) && { trainJobs: true }),
    namespace: flags.namespace || undefined,
    listen: {
      host: flags.host || undefined,
      port: flags.port ?? flags['webhook-server-port'] ?? defaults.port,
    },
    address: flags.url === undefined ? { service: { namespace, name: service } } : { url: flags.url },
    register: flags.register,
    owners: flags.owner && Object.fromEntries(flags.owner.flatMap(parseOwner)),
    certificates: certificateFiles(flags) ?? { secret, validityMs: ownValidity(flags) },
    checkPeriodMs: flags['check-period'],
    shutdownDelayMs: flags['shutdown-delay'],
  };
}

function isEnabled({ kind, apiVersion }: TrainingKind, flags: WebhookFlagValues): boolean {
  const version = kind === MPIJob.kind ? flags['mpi-job-version'] : undefined;
  return (flags['enable-scheme']?.includes(kind) ?? true) && (!version || apiVersion.endsWith(`/${version}`));
}

function parseOwner(pair: string): [configuration: string, clusterRole: string][] {
  const group = SERVABLE_GROUPS.find((each) => pair.startsWith(`${each}=`));
  const name = group && pair.slice(group.length + 1);
  if (!group || !name) {
    const forms = SERVABLE_GROUPS.map((each) => `${each}=NAME`).join(' or ');
    throw new UsageError(`--owner must be ${forms}, not ${JSON.stringify(pair)}`);
  }
  return CONFIGURATIONS_OF[group].map((configuration) => [configuration, name]);
}

function certificateFiles(flags: WebhookFlagValues): WebhookSettings['certificates'] | undefined {
  const { 'server-cert-file': cert, 'server-private-key-file': key, 'ca-cert-file': ca } = flags;
  if (cert && key) return { files: { cert, key, ca: ca || undefined } };
  if (cert || key || ca)
    throw new UsageError('certificate files need both --server-cert-file and --server-private-key-file');
  return undefined;
}

function ownValidity(flags: WebhookFlagValues): number {
  if (!flags.register)
    throw new UsageError('--register=false needs certificate files, as nobody would learn of our own CA');
  // A certificate is renewed in the last third of its life, which must be long enough for a few checks.
  if (flags['certificate-validity'] < Math.max(MIN_VALIDITY_MS, 12 * flags['check-period']))
    throw new UsageError('--certificate-validity must be at least 1m, and at least 12 times --check-period');
  return flags['certificate-validity'];
}
