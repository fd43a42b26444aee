import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { eventually, type NodeCluster, startNode } from '@muster/local-cluster';
import {
  casualties,
  confText,
  evidenceDirectory,
  findDistribution,
  networkOf,
  QUICK_CONF,
  real,
  standIn,
  type Uniffle,
} from '@muster/uniffle-stand-in';
import { describeOnNode } from './level.ts';

jest.setTimeout(300_000);

const PORTS = { 'rss.rpc.server.port': 19997, 'rss.jetty.http.port': 19996 };

const configuration = (excluded: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'conf' },
  data: {
    'coordinator.conf': confText({
      ...QUICK_CONF.coordinator,
      ...PORTS,
      'rss.coordinator.exclude.nodes.file.path': '/conf/exclude_nodes',
    }),
    'server.conf': confText({
      ...QUICK_CONF.server,
      ...PORTS,
      'rss.coordinator.quorum': 'coordinator:19997',
    }),
    exclude_nodes: excluded,
  },
});

const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'coordinator' },
  spec: { clusterIP: 'None', selector: { role: 'coordinator' } },
};

const pod = (name: string, role: string, image: string) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, labels: { role } },
  spec: {
    securityContext: { runAsUser: 999 },
    volumes: [{ name: 'conf', configMap: { name: 'conf' } }],
    containers: [
      {
        name: role,
        image,
        imagePullPolicy: 'Always',
        env: [
          { name: 'SERVICE_NAME', value: role },
          { name: 'XMX_SIZE', value: '512m' },
          { name: 'RSS_CONF_DIR', value: '/conf' },
          { name: 'RSS_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
        ],
        volumeMounts: [{ name: 'conf', mountPath: '/conf' }],
      },
    ],
  },
});

describeOnNode('Uniffle images', () => {
  let node: NodeCluster;
  beforeAll(async () => void (node = await startNode()));
  afterAll(() => node?.stop());

  describe('of the stand-in', () => {
    runsAsPods('stand-in', standIn());
    test('the evidence names the server that went while busy', () => {
      expect(casualties(evidenceDirectory(node))).toMatchObject([
        { namespace: 'stand-in', pod: 'server-1', applications: ['job'] },
      ]);
    });
  });

  const distribution = findDistribution();
  if (distribution) describe('of real Uniffle', () => runsAsPods('real', real(distribution)));
  else test.skip('of real Uniffle, which needs UNIFFLE_HOME', () => undefined);

  function runsAsPods(namespace: string, uniffle: Uniffle) {
    const image = (tag: string) => `example.test/${namespace}:${tag}`;
    const kubectl = (...args: string[]) => node.kubectl([`--namespace=${namespace}`, ...args]);
    const apply = (...items: object[]) =>
      node.kubectl([`--namespace=${namespace}`, 'apply', '--filename=-'], {
        input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      });
    const ipOf = (name: string) => kubectl('get', 'pod', name, '--output=jsonpath={.status.podIP}');
    const idOf = async (name: string) => `${await ipOf(name)}-19997-17000`;
    const get = async (name: string, path: string) =>
      (await networkOf(node).request('GET', `http://${await ipOf(name)}:19996${path}`)).body;
    const listed = async (query = '') => {
      const reply = await get('coordinator', `/api/server/nodes${query}`);
      return (JSON.parse(reply) as { data: { id: string }[] }).data.map(({ id }) => id);
    };
    const ready = () => kubectl('wait', 'pods', '--all', '--for=condition=Ready', '--timeout=120s');

    beforeAll(async () => {
      await uniffle.provideImages(node, [image('v1'), image('v2')]);
      await uniffle.provideImages(node, [image('bad')], { registers: false });
      await node.kubectl(['create', 'namespace', namespace]);
      await eventually(() =>
        apply(configuration(''), service, pod('coordinator', 'coordinator', image('v1'))),
      );
      await ready();
      await apply(...['v1', 'v2', 'bad'].map((tag, index) => pod(`server-${index}`, 'server', image(tag))));
      await ready();
    });
    afterAll(() => kubectl('delete', 'pods', '--all'));

    test('servers register with the coordinator, unless their image is bad', async () => {
      await eventually(async () =>
        expect(await get('server-2', '/metrics/server')).toContain('total_app_num'),
      );
      const ids = [await idOf('server-0'), await idOf('server-1')].sort();
      await eventually(async () => expect(await listed()).toEqual(ids));
    });

    test('a shell is there for hooks, and what the image mounts is read-only', async () => {
      const mounts = await kubectl(
        'exec',
        'server-0',
        '--',
        '/bin/sh',
        '-c',
        'grep " /shared/" /proc/mounts',
      );
      const lines = mounts.trim().split('\n');
      expect(lines.filter((line) => !/ ro[, ]|evidence/.test(line))).toEqual([]);
    });

    test('data outlasts an exclusion by ConfigMap, but not the deletion of its pod', async () => {
      const [kept, doomed] = [await idOf('server-0'), await idOf('server-1')];
      const coordinators = [`${await ipOf('coordinator')}:19997`];
      const application = await uniffle.startApplication({
        id: 'job',
        network: networkOf(node),
        coordinators,
      });
      try {
        await apply(configuration(kept));
        // Without a change to the pod, the kubelet takes a minute to deliver the file.
        await kubectl('annotate', 'pod', 'coordinator', 'touched=true');
        await eventually(async () => expect(await listed('?status=EXCLUDED')).toEqual([kept]));
        await kubectl('delete', 'pod', 'server-1');
        expect(await application.finish()).toEqual({ lost: [doomed] });
      } finally {
        await application.abandon();
      }
    });
  }
});
