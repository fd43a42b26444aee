import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { type Builder, builderOn } from '@muster/image';
import { buildRestartWrapper, cacheDirectory, type NodeCluster, startNode } from '@muster/local-cluster';

jest.setTimeout(600_000);

const folderOf = (app: string) => fileURLToPath(new URL(`../../apps/${app}`, import.meta.url));

let node: NodeCluster;
let builder: Builder;

beforeAll(async () => {
  node = await startNode();
  builder = await builderOn(node);
});
afterAll(() => node?.stop());

const WITH_NODE = 'cd "$1" && PATH="$PATH:$2" && shift 2 && exec npm run --silent image -- "$@"';
const imageOf = (app: string, ...args: string[]) =>
  node.exec([
    ...builder.env,
    `MUSTER_CACHE_DIR=${cacheDirectory()}`,
    'sh',
    '-c',
    WITH_NODE,
    'sh',
    folderOf(app),
    process.env.PATH ?? '',
    ...args,
  ]);
const image = (...args: string[]) => imageOf('rss-operator', ...args);
const buildah = (...args: string[]) => node.exec([...builder.env, 'buildah', ...args]);

test("an app's image target adds one file to the base, and its container runs read-only as no root", async () => {
  const base = await builder.base('node');
  const reference = 'localhost/mine/rss-operator:v1';
  const said = await image('--engine=buildah', `--base=${base}`, '--registry=localhost/mine', '--tag=v1');
  expect(said).toContain(`Built ${reference}`);

  const inspect = async (name: string) => JSON.parse(await buildah('inspect', '--type=image', name)).OCIv1;
  const [{ config, rootfs }, beneath] = [await inspect(reference), await inspect(base)];
  expect(config.User).toBe('65532:65532');
  expect(rootfs.diff_ids.slice(0, -1)).toEqual(beneath.rootfs.diff_ids);

  await builder.load(reference);
  const securityContext = { runAsNonRoot: true, readOnlyRootFilesystem: true };
  const containers = [{ name: 'app', image: reference, args: ['--version'], securityContext }];
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'app' },
    spec: { restartPolicy: 'Never', containers },
  };
  await node.kubectl(['create', '--filename=-'], { input: JSON.stringify(pod) });
  await node.kubectl(['wait', 'pod/app', '--for=jsonpath={.status.phase}=Succeeded', '--timeout=120s']);
  expect(await node.kubectl(['logs', 'app'])).toContain(config.Labels['org.opencontainers.image.version']);
});

test("the wrapper's image has, for each platform, only that platform's program, and a numeric user", async () => {
  // Inside the node there is no network from which to install Go.
  for (const architecture of ['amd64', 'arm64']) await buildRestartWrapper(architecture);
  const reference = 'localhost/mine/restart-wrapper:v1';
  // The second build must replace the list of the first, and not add to it.
  for (let count = 0; count < 2; count++)
    await imageOf(
      'restart-wrapper',
      '--engine=buildah',
      '--platform=linux/amd64,linux/arm64',
      '--registry=localhost/mine',
      '--tag=v1',
      '--base=ignored',
    );

  const list: { manifests: { platform: { architecture: string } }[] } = JSON.parse(
    await buildah('manifest', 'inspect', reference),
  );
  expect(list.manifests.map(({ platform }) => platform.architecture).sort()).toEqual(['amd64', 'arm64']);
  for (const {
    platform: { architecture },
  } of list.manifests) {
    const container = (await buildah('from', '--pull=never', `--arch=${architecture}`, reference)).trim();
    expect(JSON.parse(await buildah('inspect', container)).OCIv1.config.User).toBe('65532:65532');
    const root = (await buildah('mount', container)).trim();
    expect(await node.exec(['ls', '-A', root])).toBe('restart-wrapper\n');
    await node.exec(['cmp', `${root}/restart-wrapper`, await buildRestartWrapper(architecture)]);
  }
});

test('a platform that the wrapper does not run on is refused', async () => {
  await expect(imageOf('restart-wrapper', '--engine=buildah', '--platform=windows/amd64')).rejects.toThrow(
    'runs on linux/amd64 and linux/arm64, not "windows/amd64"',
  );
});

test.each([
  ['--tag=a b', '--tag'],
  ['--runtime=bun', '--runtime'],
  ['--push', '--push needs --registry'],
])('%s is refused', async (flag, words) => {
  await expect(image('--engine=buildah', flag)).rejects.toThrow(words);
});
