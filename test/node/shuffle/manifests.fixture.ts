import { RemoteShuffleService, type ShuffleService } from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { confText, QUICK_CONF } from '@muster/uniffle-stand-in';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { SECOND_NODE } from './second-node.fixture.ts';
import { Image } from './stage.fixture.ts';

const { apiVersion, kind, plural } = RemoteShuffleService;
export const ShuffleServices = defineResource<ShuffleService>(apiVersion, kind, plural);

export const NAME = 'rss';
export const serverName = (ordinal: number): string => `rss-shuffle-server-${NAME}-${ordinal}`;

export interface Shape {
  readonly servers?: number;
  readonly coordinators?: number;
  readonly image?: string;
  readonly serversOnHost?: boolean;
  readonly nodeSelector?: Record<string, string>;
  readonly coordinatorConf?: Record<string, number>;
  readonly serverConf?: Record<string, number>;
}

export function configMapOf(namespace: string, shape: Shape): ConfigMap {
  return {
    metadata: { namespace, name: 'conf' },
    data: {
      'coordinator.conf': confText({ ...QUICK_CONF.coordinator, ...shape.coordinatorConf }),
      'server.conf': confText({ ...QUICK_CONF.server, ...shape.serverConf }),
      'log4j2.xml': '<Configuration/>',
    },
  };
}

export function serviceOf(namespace: string, shape: Shape): ShuffleService {
  const { servers = 2, coordinators = 1, image = Image.old, serversOnHost = false } = shape;
  const { nodeSelector = { 'kubernetes.io/hostname': SECOND_NODE } } = shape;
  const role = {
    image,
    nodeSelector,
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
    },
  };
  return { metadata: { namespace, name: NAME }, spec: spec as NonNullable<ShuffleService['spec']> };
}
