import { beforeAll, describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import {
  runsThatLostData,
  confText,
  runLogDirectory,
  findDistribution,
  type Network,
  networkOf,
  QUICK_CONF,
  real,
  standIn,
  type Uniffle,
} from '@muster/uniffle-stand-in';
import { describeOnNode } from './describe-on-node.ts';
import { type TestEnv, useSharedNode } from './shared-node/client.ts';
import { START_FILES } from './shuffle/manifests.fixture.ts';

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
    ...START_FILES,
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
    securityContext: { runAsUser: 1000 },
    // Real Uniffle's start script ignores SIGTERM, so its pod lasts for the whole grace period.
    terminationGracePeriodSeconds: 2,
    volumes: [{ name: 'conf', configMap: { name: 'conf' } }],
    containers: [
      {
        name: role,
        image,
        imagePullPolicy: 'Always',
        env: [
          { name: 'SERVICE_NAME', value: role },
          { name: `${role.toUpperCase()}_RPC_PORT`, value: String(PORTS['rss.rpc.server.port']) },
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
  describe('of the stand-in', () => {
    const env = runsAsPods('stand-in-images', standIn());
    test('the run log names the server that stopped while busy', () => {
      const lost = runsThatLostData(runLogDirectory(env.node));
      expect(lost.filter(({ namespace }) => namespace === env.namespace)).toMatchObject([
        { pod: 'server-1', applications: ['job'] },
      ]);
    });
  });

  const distribution = findDistribution();
  if (distribution) describe('of real Uniffle', () => void runsAsPods('real-images', real(distribution)));
  else test.skip('of real Uniffle, which needs UNIFFLE_HOME', () => undefined);

  function runsAsPods(namespace: string, uniffle: Uniffle): TestEnv {
    const env = useSharedNode(namespace, () => kubectl('delete', 'pods', '--all', '--wait=false'));
    let network: Network;
    const image = (tag: string) => `example.test/${namespace}:${tag}`;
    const kubectl = (...args: string[]): Promise<string> => env.kubectl(...args);
    const apply = (...items: object[]) =>
      env.node.kubectl([`--namespace=${namespace}`, 'apply', '--filename=-'], {
        input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      });
    const ipOf = async (name: string) => (await env.client.get(Pods, { namespace, name }))?.status?.podIP;
    const idOf = async (name: string) => `${await ipOf(name)}-19997-17000`;
    const get = async (name: string, path: string) =>
      (await network.request('GET', `http://${await ipOf(name)}:19996${path}`)).body;
    const listed = async (query = '') => {
      const reply = await get('coordinator', `/api/server/nodes${query}`);
      return (JSON.parse(reply) as { data: { id: string }[] }).data.map(({ id }) => id);
    };
    const ready = () => kubectl('wait', 'pods', '--all', '--for=condition=Ready', '--timeout=120s');

    beforeAll(async () => {
      network = networkOf(env.node);
      await uniffle.provideImages(env.node, [image('v1'), image('v2')]);
      await uniffle.provideImages(env.node, [image('bad')], { registers: false });
      await apply(configuration(''), service, pod('coordinator', 'coordinator', image('v1')));
      await ready();
      await apply(...['v1', 'v2', 'bad'].map((tag, index) => pod(`server-${index}`, 'server', image(tag))));
      await ready();
    });

    test('servers register with the coordinator, unless their image is bad', async () => {
      await eventually('the server with the bad image to answer', async () =>
        expect(await get('server-2', '/metrics/server')).toContain('total_app_num'),
      );
      const ids = [await idOf('server-0'), await idOf('server-1')].sort();
      await eventually('the two good servers to register', async () => expect(await listed()).toEqual(ids));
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
      // Every container on the shared node also sees the folders in which other tests' ranks write.
      expect(lines.filter((line) => !/ ro[, ]|run-log|\/shared\/ranks-/.test(line))).toEqual([]);
    });

    test('data outlasts an exclusion by ConfigMap, but not the deletion of its pod', async () => {
      const [kept, deleted] = [await idOf('server-0'), await idOf('server-1')];
      const coordinators = [`${await ipOf('coordinator')}:19997`];
      const application = await uniffle.startApplication({
        id: 'job',
        network,
        coordinators,
      });
      try {
        await apply(configuration(kept));
        // Without a change to the pod, the kubelet takes a minute to deliver the file.
        await kubectl('annotate', 'pod', 'coordinator', 'touched=true');
        await eventually('the coordinator to list the exclusion', async () =>
          expect(await listed('?status=EXCLUDED')).toEqual([kept]),
        );
        await kubectl('delete', 'pod', 'server-1');
        expect(await application.finish()).toEqual({ lost: [deleted] });
      } finally {
        await application.abandon();
      }
    });
    return env;
  }
});
