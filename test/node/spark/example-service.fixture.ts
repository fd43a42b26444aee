import { fileURLToPath } from 'node:url';
import { EXTRA_NODE_TAINT } from '../shared-node/protocol.ts';
import type { ShuffleTestEnv } from '../shuffle/env.fixture.ts';
import { TestService } from '../shuffle/service.fixture.ts';

const EXAMPLE = fileURLToPath(new URL('../../../docs/examples/shuffle.yaml', import.meta.url));

/** The example's image, and the one that it is upgraded to. */
export const IMAGES = ['uniffle:v1', 'uniffle:v2'] as const;

/** Half of the example's `rss.server.app.expired.withoutHeartbeat`. */
export const QUIET_PERIOD_MS = 5000;

/**
 * A coordinator opens its exclude file through Hadoop, so with this a path that has no scheme would be looked for in
 * HDFS, and no drain would end. The address is a closed port on the pod's own loopback.
 */
const CORE_SITE = `<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:1</value></property>
</configuration>`;

/** Uniffle's start script ignores SIGTERM, so by default every removal of a shuffle server would take 30 s more. */
const SHORT_GRACE_PERIOD = { 'muster/server-pod-patch': '{spec: {terminationGracePeriodSeconds: 3}}' };

/** Its pods run on the Nodes that have this label. */
export const nodeLabelOf = ({ namespace }: TestService): string => `runs-${namespace}`;

/** Applies `docs/examples/shuffle.yaml`, for pods on a new Node. Start the operator afterwards, so that it sees only the final spec. */
export async function applyExample(
  env: ShuffleTestEnv,
  name: string,
  nodeName: string,
): Promise<TestService> {
  const service = new TestService(env, env.namespaceOf(name), 'demo');
  await Promise.all([env.createNamespace(service.namespace), env.node.addNode(nodeName)]);
  await service.kubectl('label', 'node', nodeName, `${nodeLabelOf(service)}=true`);
  await service.kubectl('apply', `--filename=${EXAMPLE}`);

  const data = { 'core-site.xml': CORE_SITE };
  await service.kubectl('patch', 'configmap', 'shuffle-conf', `--patch=${JSON.stringify({ data })}`);
  const placement = {
    nodeSelector: { [nodeLabelOf(service)]: 'true' },
    tolerations: [{ ...EXTRA_NODE_TAINT, operator: 'Exists' }],
  };
  const hadoop = { env: [{ name: 'HADOOP_CONF_DIR', value: '/data/rssadmin/rss/conf' }] };
  await service.patch({
    metadata: { annotations: SHORT_GRACE_PERIOD },
    spec: { coordinator: { ...placement, ...hadoop }, shuffleServer: placement },
  });
  return service;
}
