import {
  type Clock,
  Informer,
  type Logger,
  Metrics,
  serveEndpoints,
  sleep,
  systemClock,
} from '@muster/controller-runtime';
import type { TrainingKind } from '@muster/crd-schema';
import type { KubeClient } from '@muster/kube-client';
import { Gauge } from 'prom-client';
import { type CertificateFiles, fileSource } from './certificates/file-source.ts';
import { secretSource, type SecretSourceOptions } from './certificates/secret-source.ts';
import type { PodPolicy } from './pods/judge.ts';
import { podHooks } from './pods/pod-hooks.ts';
import { ServerGuard } from './pods/server-guard.ts';
import { serviceViews } from './pods/service-view.ts';
import { type Address, hostOf, wantedFor } from './registration/configuration.ts';
import { Registrar } from './registration/registrar.ts';
import { shuffleServiceHooks } from './resources/shuffle-service-hooks.ts';
import { trainingHooks } from './resources/training-hooks.ts';
import type { Hook } from './review/hook.ts';
import { ReviewServer } from './serving/review-server.ts';
import { Upkeep } from './upkeep.ts';

export interface WebhookSettings {
  /** The training kinds to validate, which may be none. */
  readonly kinds: readonly TrainingKind[];
  /** With it, shuffle services are admitted and their servers are guarded. */
  readonly shuffle: PodPolicy | undefined;
  /** All namespaces when left out. */
  readonly namespace?: string | undefined;
  readonly listen: { readonly host?: string | undefined; readonly port: number };
  readonly address: Address;
  /** False leaves the webhook configurations wholly to someone else. */
  readonly register: boolean;
  /** By a configuration's name, the ClusterRole with which it is to be deleted. */
  readonly owners?: Readonly<Record<string, string>> | undefined;
  readonly certificates:
    Pick<SecretSourceOptions, 'secret' | 'validityMs'> | { readonly files: CertificateFiles };
  readonly checkPeriodMs: number;
  /** How long to go on answering after the signal, while the Service stops sending requests here. */
  readonly shutdownDelayMs: number;
}

export interface WebhookOptions extends WebhookSettings {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Asks for a clean stop. */
  readonly signal: AbortSignal;
  readonly metrics?: Metrics;
  /** Both are off when left out. */
  readonly metricsAddress?: string;
  readonly probeAddress?: string;
  readonly clock?: Clock;
}

type Context = Required<Pick<WebhookOptions, 'client' | 'log' | 'metrics' | 'clock'>>;

/** Runs until the signal aborts. It rejects with a one-line error for what waiting cannot mend. */
export async function runWebhook(options: WebhookOptions): Promise<'stopped'> {
  const { client, log, signal, metrics = new Metrics(), clock = systemClock } = options;
  const { metricsAddress = '0', probeAddress = '0' } = options;
  const context = { client, log, metrics, clock };
  const shuffle = options.shuffle && shuffleAdmission(options.shuffle, options.namespace, context);
  const hooks = [...trainingHooks(options.kinds), ...(shuffle?.hooks ?? [])];
  const server = new ReviewServer({ hooks, metrics, log });
  const upkeep = upkeepFor(options, hooks, server, context);

  const readiness = (): string | undefined => (signal.aborted ? 'stopping' : upkeep.readiness());
  const endpoints = await serveEndpoints({ metricsAddress, probeAddress, metrics, log, readiness });
  const ended = new AbortController();
  try {
    // First, so that a replica which cannot listen registers nothing.
    const port = await server.listen(options.listen);
    log.info({ port, paths: hooks.map(({ path }) => path) }, 'Listening for reviews');
    await Promise.race([
      upkeep.run(AbortSignal.any([signal, ended.signal])),
      ...(shuffle ? [shuffle.cache.run(ended.signal)] : []),
    ]);
    server.leave();
    if (upkeep.readiness() === undefined) await sleep(clock, options.shutdownDelayMs);
    return 'stopped';
  } finally {
    await server.close();
    ended.abort();
    await endpoints.close();
  }
}

function shuffleAdmission(policy: PodPolicy, namespace: string | undefined, context: Context) {
  // Readiness does not wait for it: until it is in step, every verdict is looked up.
  const cache = new Informer({ ...context, source: serviceViews, namespace });
  const guard = new ServerGuard({
    ...context,
    ...policy,
    cachedService: (...ref) => (cache.health() === undefined ? cache.get(...ref) : undefined),
  });
  return { cache, hooks: [...podHooks(guard.review), ...shuffleServiceHooks(context.client)] };
}

function upkeepFor(
  settings: WebhookSettings,
  hooks: readonly Hook[],
  server: ReviewServer,
  context: Context,
) {
  const { certificates, address, namespace, owners } = settings;
  const source =
    'files' in certificates
      ? fileSource(certificates.files)
      : secretSource({ ...context, ...certificates, host: hostOf(address) });
  const wanted = settings.register ? wantedFor(hooks, address, namespace) : [];
  const expiry = new Gauge({
    name: 'muster_webhook_certificate_expiry_timestamp_seconds',
    help: 'When the certificate that is being served ends.',
    registers: [context.metrics.registry],
  });
  return new Upkeep({
    ...context,
    source,
    registrar: new Registrar({ ...context, wanted, owners, ownsBundle: source.selfIssued }),
    periodMs: settings.checkPeriodMs,
    present(identity, expiresAt) {
      server.present(identity);
      expiry.set(expiresAt / 1000);
    },
  });
}
