import {
  RECORD_ANNOTATION,
  RemoteShuffleService,
  SERVER_LABEL,
  shuffleRecord,
  type ShuffleRecord,
  type ShuffleService,
} from '@muster/crd-schema';
import { type KubeObject, type Resource, type Stored } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { nodeOf, type TestEnv } from '../env/env.ts';

export const ShuffleServices: Resource<ShuffleService> = RemoteShuffleService;

export const SERVICE = 'demo';
export const SERVER_SET = `rss-shuffle-server-${SERVICE}`;
export const EXCLUDE_MAP = `rss-coordinator-${SERVICE}`;
export const CONF = 'conf';
export const RPC_PORT = 19_990;
export const DRAIN_DEADLINE_MS = 8000;
/** A shuffle server refreshes its gauge of applications twice in this time. */
export const EXPIRY_KEY = 'rss.server.app.expired.withoutHeartbeat';

export const isServer = ({ metadata }: KubeObject): boolean => metadata?.labels?.[SERVER_LABEL] === 'true';

export const ordinalOf = ({ metadata }: Stored<KubeObject>): number =>
  Number(metadata.name.split('-').at(-1));

export function confMap(namespace: string, expiryMs: number): ConfigMap {
  const data = {
    'coordinator.conf': '',
    'server.conf': `${EXPIRY_KEY} ${expiryMs}\n`,
    'log4j2.xml': '<Configuration/>',
  };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: CONF }, data };
}

/** `undefined` if a shuffle server could not start with this ConfigMap. */
export function expiryMsOf({ data }: ConfigMap): number | undefined {
  const text = data?.['server.conf'];
  const value = text
    ?.split('\n')
    .find((line) => line.startsWith(EXPIRY_KEY))
    ?.slice(EXPIRY_KEY.length);
  return text === undefined || text.includes('\\u') ? undefined : Number(value ?? 60_000);
}

interface ServiceOptions {
  readonly annotations: Readonly<Record<string, string>>;
  readonly coordinators: number;
  readonly servers: number;
}

export function shuffleServiceOf(
  { network: { ports } }: TestEnv,
  namespace: string,
  { annotations, coordinators, servers }: ServiceOptions,
): KubeObject {
  const role = { image: 'uniffle:v0', xmxSize: '1g', configDir: '/conf', hostNetwork: false };
  // Only a pod that has a node is deleted gracefully.
  const onNode = { 'muster/server-pod-patch': JSON.stringify({ spec: { nodeName: nodeOf(namespace) } }) };
  return {
    apiVersion: ShuffleServices.apiVersion,
    kind: ShuffleServices.kind,
    metadata: { namespace, name: SERVICE, annotations: { ...onNode, ...annotations } },
    spec: {
      configMapName: CONF,
      coordinator: { ...role, count: coordinators, httpPort: ports.coordinator },
      shuffleServer: {
        ...role,
        replicas: servers,
        rpcPort: RPC_PORT,
        httpPort: ports.server,
        upgradeStrategy: { type: 'FullUpgrade' },
      },
    },
  } as KubeObject;
}

export function randomShuffleService(env: TestEnv, namespace: string): KubeObject {
  const { random } = env;
  const annotations = {
    ...(random.chance(0.4) && { 'muster/max-draining': random.pick(['2', '70%']) }),
    ...(random.chance(0.4) && { 'muster/drain-order': 'emptiest-first' }),
    ...(random.chance(0.15) && { 'muster/drain-deadline': `${DRAIN_DEADLINE_MS / 1000}s` }),
    ...(random.chance(0.2) && { 'muster/coordinator-pod-patch': '{spec: {enableServiceLinks: false}}' }),
  };
  return shuffleServiceOf(env, namespace, {
    annotations,
    coordinators: random.between(1, 2),
    servers: random.between(1, 3),
  });
}

export function recordOf({ metadata: { uid, annotations } }: Stored<ShuffleService>): ShuffleRecord {
  const parsed = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  if (parsed.kind === 'damaged')
    throw new Error(`the operator wrote a record that does not parse: ${parsed.problem}`);
  return parsed.kind === 'valid' ? parsed.record : shuffleRecord.empty(uid);
}
