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
import { CertificateRotator } from './certificate-rotator.ts';
import { type CertificateFiles, fileSource } from './certificates/file-source.ts';
import { type CertificateSecret, secretSource } from './certificates/secret-source.ts';
import { podHooks } from './pods/pod-hooks.ts';
import type { PodPolicy } from './pods/removal-policy.ts';
import { ServerGuard } from './pods/server-guard.ts';
import { shuffleServiceViews } from './pods/shuffle-service-view.ts';
import { configurationsFor, hostOf, type WebhookAddress } from './registration/configuration.ts';
import { Registrar } from './registration/registrar.ts';
import { shuffleServiceHooks } from './resources/shuffle-service-hooks.ts';
import { trainingHooks } from './resources/training-hooks.ts';
import { trainerHooks } from './trainjobs/hooks.ts';
import type { Hook } from './review/hook.ts';
import { ReviewServer } from './serving/review-server.ts';

export interface WebhookSettings {
  /** The training kinds to validate, which may be none. */
  readonly kinds: readonly TrainingKind[];
  /** If set, RemoteShuffleServices are validated, and deletions and evictions of shuffle servers are checked. */
  readonly shuffle: PodPolicy | undefined;
  /** Whether TrainJobs and their runtimes are validated. False when left out. */
  readonly trainJobs?: boolean;
  /** All namespaces when left out. */
  readonly namespace?: string | undefined;
  readonly listen: { readonly host?: string | undefined; readonly port: number };
  readonly address: WebhookAddress;
  /** With `false`, the webhook neither creates nor repairs its webhook configurations. */
  readonly register: boolean;
  /**
   * Maps a webhook configuration's name to the ClusterRole that owns it. Deleting that role deletes the configuration.
   */
  readonly owners?: Readonly<Record<string, string>> | undefined;
  readonly certificates: CertificateSecret | { readonly files: CertificateFiles };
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

/** Runs until the signal aborts. It rejects with a one-line error for a problem that retrying cannot fix. */
export async function runWebhook(options: WebhookOptions): Promise<'stopped'> {
  const { client, log, signal, metrics = new Metrics(), clock = systemClock } = options;
  const { metricsAddress = '0', probeAddress = '0' } = options;
  const context = { client, log, metrics, clock };
  const shuffle = options.shuffle && shuffleAdmission(options.shuffle, options.namespace, context);
  const hooks = [
    ...trainingHooks(options.kinds),
    ...(shuffle?.hooks ?? []),
    ...(options.trainJobs ? trainerHooks(client, options.namespace) : []),
  ];
  const server = new ReviewServer({ hooks, metrics, log });
  const rotator = rotatorFor(options, hooks, server, context);

  const readiness = (): string | undefined => (signal.aborted ? 'stopping' : rotator.readiness());
  const liveness = (): string | undefined => rotator.liveness();
  const endpoints = await serveEndpoints({ metricsAddress, probeAddress, metrics, log, readiness, liveness });
  const ended = new AbortController();
  try {
    // Listen before registering, so that a replica which cannot listen registers nothing.
    const port = await server.listen(options.listen);
    log.info({ port, paths: hooks.map(({ path }) => path) }, 'Listening for reviews');
    await Promise.race([
      rotator.run(AbortSignal.any([signal, ended.signal])),
      ...(shuffle ? [shuffle.cache.run(ended.signal)] : []),
    ]);
    server.beginShutdown();
    if (rotator.readiness() === undefined) await sleep(clock, options.shutdownDelayMs);
    return 'stopped';
  } finally {
    await server.close();
    ended.abort();
    await endpoints.close();
  }
}

function shuffleAdmission(policy: PodPolicy, namespace: string | undefined, context: Context) {
  // Readiness does not wait for this cache: until it has synced, every review reads from the API server.
  // So no failure of it ends the process either, which is how an informer treats a source that is read on demand.
  const cache = new Informer({ ...context, source: { ...shuffleServiceViews, onDemand: true }, namespace });
  cache.watchState();
  const guard = new ServerGuard({
    ...context,
    ...policy,
    cachedService: (...ref) => (cache.health() === undefined ? cache.get(...ref) : undefined),
  });
  return { cache, hooks: [...podHooks(guard.review), ...shuffleServiceHooks(context.client)] };
}

function rotatorFor(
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
  const wanted = settings.register ? configurationsFor(hooks, address, namespace) : [];
  const expiry = new Gauge({
    name: 'muster_webhook_certificate_expiry_timestamp_seconds',
    help: 'When the certificate that is being served ends.',
    registers: [context.metrics.registry],
  });
  return new CertificateRotator({
    ...context,
    source,
    registrar: new Registrar({ ...context, wanted, owners, ownsBundle: source.selfIssued }),
    periodMs: settings.checkPeriodMs,
    setCertificate(certificate, expiresAt) {
      server.setCertificate(certificate);
      expiry.set(expiresAt / 1000);
    },
  });
}
