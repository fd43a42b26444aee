import { inspect } from 'node:util';
import { type Logger, runControllers, sleep } from '@muster/controller-runtime';
import { memoryClient } from '@muster/controller-runtime/sandbox';
import { ShuffleAnnotation } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import { shuffleController } from '@muster/rss-controller';
import { nodeOf, type TestEnv, type Violation } from '../env/env.ts';
import { RandomKubelet } from '../env/kubelet.ts';
import { checkShuffleRules } from '../shuffle/check-rules.ts';
import { shuffleServiceDifference } from '../shuffle/desired-state.ts';
import { confMap, SERVICE, shuffleServiceOf, ShuffleServices } from '../shuffle/service.ts';
import type { Release } from '../shuffle/uniffle-replies.ts';
import { Uniffle } from '../shuffle/uniffle.ts';
import { OPERATOR } from '../simulation/api-server.ts';
import { ProcessClock } from '../simulation/process-clock.ts';
import { simulatedEnv } from '../simulation/simulated-env.ts';
import { runWorkloadControllers } from '../simulation/workload-controllers.ts';
import { LONGEST_APPLICATION_MS, submitApplications } from './applications.ts';

export interface FleetOptions {
  readonly servers: number;
  /** As in the annotations. */
  readonly maxDraining: string;
  readonly order: string;
  readonly release: Release;
  readonly seed: number;
  /** Stop after this much of the upgrade, even if it has not finished. */
  readonly minutes: number;
  /** How often applications arrive, in percent of the usual rate. */
  readonly load: number;
}

export interface FleetResult {
  readonly hours: number;
  readonly isFinished: boolean;
  readonly drained: number;
  readonly postponed: number;
  /** The most shuffle servers that were not offered to applications at one time. */
  readonly mostOutOfService: number;
  readonly apiRequestsPerMinute: number;
  readonly podRequestsPerMinute: number;
  readonly violation: Violation | undefined;
}

const NAMESPACE = 'fleet';
const MINUTE_MS = 60_000;
/** Capacity is sampled this often. A shuffle server is out of service for at least a quiet period, which is longer. */
const STEP_MS = 5000;

// Uniffle's defaults.
const EXPIRY_MS = 60_000;
const EXCLUDE_CHECK_MS = 60_000;
/** About ten seconds for the JVM to start, and ten more until its first heartbeat. */
const REGISTRATION_MS = 20_000;

const ignore = (): void => undefined;

/** Runs one FullUpgrade of a busy fleet under the real controller, with no faults. */
export async function upgradeFleet(options: FleetOptions): Promise<FleetResult> {
  const counts = new Map<string, number>();
  const count = (what: string): void => void counts.set(what, (counts.get(what) ?? 0) + 1);
  const { env, api, clock, network, violation } = simulatedEnv(options.seed, { count });
  api.guardShuffleServers();
  runWorkloadControllers(env, api.client('system:kube-controller-manager'), NAMESPACE);
  const uniffle = await createFleet(env, options);

  let apiRequests = 0;
  const client = memoryClient(api.cluster, async (request, send) => {
    apiRequests += 1;
    await sleep(clock, env.random.duration(2, 20));
    return api.serve(OPERATOR, request, send);
  });
  const error: Logger['error'] = (details, message) =>
    env.violated('the operator has no unexplained error', `${message}: ${inspect(details)}`);
  const stop = new AbortController();
  const log = { debug: ignore, info: ignore, warn: error, error };
  const operator = runControllers([shuffleController()], {
    client,
    log,
    clock: new ProcessClock(clock),
    signal: stop.signal,
  });

  // By then the fleet has applications of every age, as it has on any day.
  if (options.load > 0) submitApplications(env, uniffle, (options.servers * options.load) / 100);
  await clock.advance(LONGEST_APPLICATION_MS);
  const body = { spec: { shuffleServer: { image: 'uniffle:v1', sync: true } } };
  await env.client.patch(ShuffleServices, { namespace: NAMESPACE, name: SERVICE }, { type: 'merge', body });

  const [startedAt, apiBefore, podsBefore] = [clock.now(), apiRequests, network.requests];
  const bound = boundOf(options);
  let [mostOutOfService, isFinished] = [0, false];
  while (!isFinished && !violation() && clock.now() - startedAt < options.minutes * MINUTE_MS) {
    await clock.advance(STEP_MS);
    mostOutOfService = Math.max(mostOutOfService, options.servers - uniffle.inService);
    if (mostOutOfService > bound)
      env.violated(
        'capacity stays within its bound',
        `${mostOutOfService} shuffle servers are out of service`,
      );
    isFinished = shuffleServiceDifference(env.history, NAMESPACE) === undefined;
  }
  const minutes = (clock.now() - startedAt) / MINUTE_MS;
  const result = {
    hours: minutes / 60,
    isFinished,
    drained: (counts.get('servers drained of data') ?? 0) + (counts.get('servers drained idle') ?? 0),
    postponed: counts.get('drains postponed') ?? 0,
    mostOutOfService,
    apiRequestsPerMinute: (apiRequests - apiBefore) / minutes,
    podRequestsPerMinute: (network.requests - podsBefore) / minutes,
    violation: violation(),
  };
  stop.abort();
  await Promise.all([operator, clock.advance(60_000)]);
  return result;
}

async function createFleet(
  env: TestEnv,
  { servers, maxDraining, order, release }: FleetOptions,
): Promise<Uniffle> {
  const { client, clock } = env;
  const uniffle = new Uniffle(env, NAMESPACE, {
    release,
    reloadMs: (startedAt) => EXCLUDE_CHECK_MS - ((clock.now() - startedAt) % EXCLUDE_CHECK_MS),
    registrationMs: () => REGISTRATION_MS,
    nodeTime: () => clock.now(),
  });
  checkShuffleRules(env, NAMESPACE, uniffle);
  new RandomKubelet(env, NAMESPACE, uniffle);
  await env.controlPlane.addNode(nodeOf(NAMESPACE));
  await client.create(ConfigMaps, confMap(NAMESPACE, EXPIRY_MS));
  const annotations = { [ShuffleAnnotation.maxDraining]: maxDraining, [ShuffleAnnotation.drainOrder]: order };
  await client.create(
    ShuffleServices,
    shuffleServiceOf(env, NAMESPACE, { annotations, coordinators: 2, servers }),
  );
  return uniffle;
}

/** The checks use none of the controller's logic, so the bound is worked out here too. */
function boundOf({ maxDraining, servers }: FleetOptions): number {
  const number = Number.parseInt(maxDraining);
  return maxDraining.endsWith('%') ? Math.max(1, (servers * number) / 100) : number;
}
