import { RemoteShuffleService, type ShuffleService } from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { confText, QUICK_CONF } from '@muster/uniffle-stand-in';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { EXTRA_NODE_TAINT } from '../shared-node/protocol.ts';
import { Image, SHUFFLE_NODE } from './env.fixture.ts';

const { apiVersion, kind, plural } = RemoteShuffleService;
export const ShuffleServices = defineResource<ShuffleService>(apiVersion, kind, plural);

export const NAME = 'rss';
export const serverName = (ordinal: number, service = NAME): string =>
  `rss-shuffle-server-${service}-${ordinal}`;

/** What the start scripts of real Uniffle need in the conf folder, besides the conf. */
export const START_FILES = {
  'log4j2.xml': '<Configuration/>',
  'rss-env.sh': 'HADOOP_HOME=/data/rssadmin/hadoop',
} as const;

export interface ServiceOptions {
  readonly servers?: number;
  readonly coordinators?: number;
  readonly image?: string;
  readonly serversOnHost?: boolean;
  readonly nodeSelector?: Record<string, string>;
  /** More fields of `spec.shuffleServer`. */
  readonly server?: object;
  readonly coordinatorConf?: Record<string, number>;
  readonly serverConf?: Record<string, number>;
}

export function configMapOf(namespace: string, options: ServiceOptions): ConfigMap {
  return {
    metadata: { namespace, name: 'conf' },
    data: {
      'coordinator.conf': confText({ ...QUICK_CONF.coordinator, ...options.coordinatorConf }),
      'server.conf': confText({ ...QUICK_CONF.server, ...options.serverConf }),
      ...START_FILES,
    },
  };
}

export function serviceOf(namespace: string, options: ServiceOptions): ShuffleService {
  const { servers = 2, coordinators = 1, image = Image.old, serversOnHost = false } = options;
  const { nodeSelector = { 'kubernetes.io/hostname': SHUFFLE_NODE } } = options;
  const role = {
    image,
    nodeSelector,
    tolerations: [{ ...EXTRA_NODE_TAINT, operator: 'Exists' }],
    xmxSize: '512m',
    configDir: '/data/rssadmin/rss/conf',
    hostNetwork: false,
  };
  const spec = {
    configMapName: 'conf',
    coordinator: { ...role, count: coordinators },
    shuffleServer: {
      ...role,
      hostNetwork: serversOnHost,
      replicas: servers,
      upgradeStrategy: { type: 'FullUpgrade' },
      ...options.server,
    },
  };
  return { metadata: { namespace, name: NAME }, spec: spec as NonNullable<ShuffleService['spec']> };
}
