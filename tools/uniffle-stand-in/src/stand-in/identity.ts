import type { Conf } from '../conf.ts';
import type { Release } from '../release.ts';
import type { Heartbeat } from './messages.ts';

/** How a server of this release and conf presents itself. */
export function identify(
  ip: string,
  conf: Conf,
  release: Release,
): Omit<Heartbeat, 'status' | 'startTime' | 'gauge'> {
  const grpcPort = conf.integer('rss.rpc.server.port');
  const nettyPort = nettyPortOf(conf, release);
  const configuredTags = conf.text('rss.server.tags')?.split(',') ?? [];
  const tags = [release === '0.8' ? 'ss_v4' : 'ss_v5', nettyPort < 0 ? 'GRPC' : 'GRPC_NETTY'];
  return {
    id: [ip, grpcPort, ...(nettyPort < 0 ? [] : [nettyPort])].join('-'),
    ip,
    grpcPort,
    nettyPort,
    jettyPort: conf.integer('rss.jetty.http.port'),
    tags: [...new Set([...tags, ...configuredTags.map((tag) => tag.trim())])].sort(),
  };
}

/** -1 when netty is off. */
function nettyPortOf(conf: Conf, release: Release): number {
  const latest = release === '0.10';
  const port = conf.optionalInteger('rss.server.netty.port') ?? (latest ? 17000 : -1);
  const type = conf.text('rss.rpc.server.type') ?? (latest ? 'GRPC_NETTY' : 'GRPC');
  if (release === '0.8' ? port < 0 : type !== 'GRPC_NETTY') return -1;
  if (port < 0) throw new Error('GRPC_NETTY needs rss.server.netty.port');
  // 0 asks for any free port. The stand-in never opens it, and only has to be unpredictable.
  return port || 40_000 + Math.floor(Math.random() * 20_000);
}
