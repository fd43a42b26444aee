import { execFileSync } from 'node:child_process';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { type Given, shuffleOf } from './cluster.fixture.ts';
import { coordinatorTemplate, serverTemplate } from './pod-template.ts';

const server = (shuffleServer: object, given?: Given) =>
  serverTemplate(shuffleOf({ ...given, shuffleServer }));
const coordinator = (role: object, given?: Given) =>
  coordinatorTemplate(shuffleOf({ ...given, coordinator: role }), 'rss-coordinator-demo-1');
const field = (name: string, fieldPath: string) => ({
  name,
  valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
});
const podEnv = [field('NODE_NAME', 'spec.nodeName'), field('RSS_IP', 'status.podIP')];
const tcp = (...ports: number[]) => ports.map((containerPort) => ({ containerPort, protocol: 'TCP' }));
const disks = {
  securityContext: { runAsUser: 999, fsGroup: 1000 },
  logHostPath: '/logs/',
  hostPathMounts: { '/logs/': '/rss/logs', '/disk/b': '/data1/', '/disk/a': '/data2', '': '/ignored' },
};

it("gives a server its identity, ports and the quorum, whatever the user's own say", () => {
  const template = server(
    {
      rpcPort: 1,
      httpPort: 2,
      labels: { app: 'mine', team: 'data' },
      annotations: { 'uniffle.apache.org/rss-name': 'other', note: 'x' },
      env: [
        { name: 'RSS_IP', value: '0.0.0.0' },
        { name: 'COORDINATOR_RPC_PORT', value: '7' },
      ],
      ports: [{ containerPort: 17000 }],
    },
    { coordinator: { rpcPort: 20000 } },
  );
  expect(template.metadata).toEqual({
    labels: { app: 'rss-shuffle-server-demo', 'uniffle.apache.org/shuffle-server': 'true', team: 'data' },
    annotations: {
      note: 'x',
      'uniffle.apache.org/rss-name': 'demo',
      'uniffle.apache.org/rss-uid': 'uid-demo',
      'uniffle.apache.org/metrics-server-port': '2',
      'uniffle.apache.org/shuffle-server-port': '1',
    },
  });
  expect(template.spec).toEqual({
    serviceAccountName: 'rss-shuffle-server-demo',
    hostNetwork: true,
    dnsPolicy: 'ClusterFirstWithHostNet',
    initContainers: [],
    volumes: [{ name: 'configuration', configMap: { name: 'conf', defaultMode: 511 } }],
    containers: [
      {
        name: 'rss-shuffle-server',
        image: 'uniffle:1',
        imagePullPolicy: 'Always',
        ports: [...tcp(1, 2), { containerPort: 17000 }],
        env: [
          { name: 'SERVER_RPC_PORT', value: '1' },
          { name: 'SERVER_HTTP_PORT', value: '2' },
          {
            name: 'RSS_COORDINATOR_QUORUM',
            value: 'rss-coordinator-demo-0-headless:20000,rss-coordinator-demo-1-headless:20000',
          },
          { name: 'XMX_SIZE', value: '1G' },
          { name: 'SERVICE_NAME', value: 'server' },
          ...podEnv,
          { name: 'COORDINATOR_RPC_PORT', value: '7' },
        ],
        volumeMounts: [{ name: 'configuration', mountPath: '/conf' }],
      },
    ],
  });
});

it("orders a coordinator's volumes and mounts, and gives it a log directory of its own", () => {
  const { metadata, spec } = coordinator({
    ...disks,
    rpcPort: 20000,
    volumes: [{ name: 'scratch', emptyDir: {} }],
    volumeMounts: [{ name: 'scratch', mountPath: '/tmp' }],
  });
  const host = (name: string, path: string) => ({ name, hostPath: { path, type: 'DirectoryOrCreate' } });
  expect(metadata).toEqual({
    labels: { app: 'rss-coordinator-demo-1' },
    annotations: { 'muster/exclude-file': '/config/exclude_nodes' },
  });
  expect(spec?.volumes).toEqual([
    { name: 'scratch', emptyDir: {} },
    { name: 'configuration', configMap: { name: 'conf', defaultMode: 511 } },
    { name: 'exclude-nodes-file', configMap: { name: 'rss-coordinator-demo', defaultMode: 511 } },
    host('disk-a', '/disk/a'),
    host('disk-b', '/disk/b'),
    host('logs', '/logs/rss-coordinator-demo-1'),
  ]);
  const [main] = spec?.containers ?? [];
  expect(main?.volumeMounts?.map(({ mountPath }) => mountPath)).toEqual([
    '/conf',
    '/config',
    '/data2',
    '/data1/',
    '/rss/logs',
    '/tmp',
  ]);
  expect(main?.ports).toEqual(tcp(20000, 19996));
  expect(main?.env).toEqual([
    { name: 'COORDINATOR_RPC_PORT', value: '20000' },
    { name: 'COORDINATOR_HTTP_PORT', value: '19996' },
    { name: 'XMX_SIZE', value: '1G' },
    { name: 'SERVICE_NAME', value: 'coordinator' },
    ...podEnv,
  ]);
});

it.each([server, coordinator])("includes the user's pod settings (%p)", (template) => {
  const pod = {
    hostNetwork: false,
    nodeSelector: { disk: 'ssd' },
    tolerations: [{ operator: 'Exists' }],
    affinity: { podAntiAffinity: {} },
    runtimeClassName: 'kata',
    securityContext: { runAsUser: 5 },
  };
  const main = { command: ['run'], args: ['-v'], resources: { limits: { cpu: 2 } } };
  const sidecar = { name: 'logs', image: 'shipper' };
  const secrets = { imagePullSecrets: [{ name: 'registry' }] };
  const { spec } = template({ ...pod, ...main, sidecarContainers: [sidecar] }, secrets as Given);
  expect(spec).toMatchObject({ ...pod, ...secrets, containers: [main, sidecar] });
  expect(spec?.dnsPolicy).toBeUndefined();
});

describe('host paths', () => {
  it('are cleared under rssdata only, and handed to the user and group', () => {
    const resources = { requests: { cpu: 1 } };
    const { spec } = server({ ...disks, resources });
    const asRoot = {
      image: 'busybox:latest',
      imagePullPolicy: 'IfNotPresent',
      securityContext: { runAsUser: 0, privileged: true },
      resources,
    };
    const logs = { name: 'logs', mountPath: '/rss/logs' };
    expect(spec?.containers[0]?.lifecycle?.preStop?.exec?.command).toEqual([
      '/bin/sh',
      '-c',
      'rm -rf /data2/rssdata/*;rm -rf /data1/rssdata/*;rm -rf /rss/logs/rssdata/*',
    ]);
    expect(spec?.initContainers).toEqual([
      {
        ...asRoot,
        name: 'init-data-dir',
        command: [
          'sh',
          '-c',
          'chown -R 999:1000 /data2;chown -R 999:1000 /data1/;chown -R 999:1000 /rss/logs',
        ],
        volumeMounts: [
          { name: 'disk-a', mountPath: '/data2' },
          { name: 'disk-b', mountPath: '/data1/' },
          logs,
        ],
      },
      {
        ...asRoot,
        name: 'init-log-dir',
        command: ['sh', '-c', 'mkdir -p /rss/logs && chmod -R 777 /rss/logs'],
        volumeMounts: [logs],
      },
    ]);
  });

  it('get an init container only with an fsGroup, which may be 0', () => {
    const hostPathMounts = { '/d': '/d' };
    expect(server({ hostPathMounts, securityContext: { runAsUser: 1 } }).spec?.initContainers).toEqual([]);
    expect(server({ securityContext: { fsGroup: 1 } }).spec?.initContainers).toEqual([]);
    expect(
      server({ hostPathMounts, initContainerImage: 'mine', securityContext: { fsGroup: 0 } }).spec
        ?.initContainers,
    ).toMatchObject([{ image: 'mine', command: ['sh', '-c', 'chown -R 0:0 /d'] }]);
  });

  it('reach a real shell as one word each', () => {
    // The commands are stand-ins that print their last word, and the pieces make no real command.
    const lastWords = (script = '') =>
      execFileSync(
        'sh',
        ['-fc', `rm() { shift; printf '%s|' "$@"; }; chown() { shift 2; printf '%s|' "$@"; }; ${script}`],
        { encoding: 'utf8' },
      );
    const piece = fc.constantFrom(
      ' ',
      "'",
      '"',
      ';',
      '$',
      '$(q)',
      '`',
      '\\',
      '*',
      '&',
      '\n',
      'q',
      'é',
      '#',
      '~',
    );
    fc.assert(
      fc.property(fc.array(piece, { minLength: 1, maxLength: 6 }), (pieces) => {
        const path = `/nowhere${pieces.join('')}`;
        const { spec } = server({ hostPathMounts: { '/d': path }, securityContext: { fsGroup: 1 } });
        const afterKubelet = spec?.initContainers?.[0]?.command?.[2]?.replaceAll('$$', '$');
        expect(lastWords(spec?.containers[0]?.lifecycle?.preStop?.exec?.command?.[2])).toBe(
          `${path}/rssdata/*|`,
        );
        expect(lastWords(afterKubelet)).toBe(`${path}|`);
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});

describe('an overlay', () => {
  const overlaid = (patch: object, role: object = {}) =>
    server(role, { annotations: { 'muster/server-pod-patch': JSON.stringify(patch) } });
  const main = (fields: object) => ({ spec: { containers: [{ name: 'rss-shuffle-server', ...fields }] } });

  it('merges containers, variables and ports by their keys', () => {
    const readinessProbe = { tcpSocket: { port: 19997 } };
    const env = [
      { name: 'XMX_SIZE', value: '2G' },
      { name: 'NEW', value: '1' },
    ];
    const [container, ...others] =
      overlaid(main({ readinessProbe, env, ports: [{ containerPort: 19996, name: 'http' }] })).spec
        ?.containers ?? [];
    expect(others).toEqual([]);
    expect(container).toMatchObject({
      image: 'uniffle:1',
      readinessProbe,
      ports: [{ containerPort: 19997 }, { name: 'http', protocol: 'TCP' }],
    });
    expect([container?.env?.length, container?.env?.[3], container?.env?.at(-1)]).toEqual([8, ...env]);
  });

  it('deletes with null and $patch, and replaces lists that have no key', () => {
    const { spec } = overlaid(
      {
        spec: {
          initContainers: [
            { name: 'init-log-dir', $patch: 'delete' },
            { name: 'absent', $patch: 'delete' },
          ],
          containers: [
            {
              name: 'rss-shuffle-server',
              lifecycle: null,
              ports: [{ $patch: 'replace' }, { containerPort: 5 }],
            },
          ],
          tolerations: [{ key: 'new' }],
          securityContext: { $patch: 'replace', runAsGroup: 3 },
        },
      },
      { ...disks, tolerations: [{ key: 'old' }] },
    );
    expect(spec?.initContainers?.map(({ name }) => name)).toEqual(['init-data-dir']);
    expect([spec?.containers[0]?.lifecycle, spec?.containers[0]?.ports]).toEqual([
      undefined,
      [{ containerPort: 5 }],
    ]);
    expect([spec?.tolerations, spec?.securityContext]).toEqual([[{ key: 'new' }], { runAsGroup: 3 }]);
  });

  it("cannot take away the selector's labels, our annotations or the main container", () => {
    const metadata = { labels: { app: 'x', 'uniffle.apache.org/shuffle-server': null }, annotations: null };
    expect(overlaid({ metadata, ...main({ $patch: 'delete' }) })).toEqual(server({}));
  });

  it('applies to its own role only', () => {
    const annotations = { 'muster/coordinator-pod-patch': 'spec:\n  priorityClassName: high' };
    expect(
      [coordinator, server].map((template) => template({}, { annotations }).spec?.priorityClassName),
    ).toEqual(['high', undefined]);
  });
});
