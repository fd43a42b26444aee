import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { type Builder, builderOn } from '@muster/image';
import { type NodeCluster, startNode } from '@muster/local-cluster';

jest.setTimeout(600_000);

const APP = fileURLToPath(new URL('../../apps/rss-operator', import.meta.url));

let node: NodeCluster;
let builder: Builder;

beforeAll(async () => {
  node = await startNode();
  builder = await builderOn(node);
});
afterAll(() => node?.stop());

const WITH_NODE = 'cd "$1" && PATH="$PATH:$2" && shift 2 && exec npm run --silent image -- "$@"';
const image = (...args: string[]) =>
  node.exec([...builder.env, 'sh', '-c', WITH_NODE, 'sh', APP, dirname(process.execPath), ...args]);

test("an app's image target adds one file to the base, and its container runs read-only as no root", async () => {
  const base = await builder.base('node');
  const reference = 'localhost/mine/rss-operator:v1';
  const said = await image('--engine=buildah', `--base=${base}`, '--registry=localhost/mine', '--tag=v1');
  expect(said).toContain(`Built ${reference}`);

  const inspect = async (name: string) =>
    JSON.parse(await node.exec([...builder.env, 'buildah', 'inspect', '--type=image', name])).OCIv1;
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

test.each([
  ['--tag=a b', '--tag'],
  ['--runtime=bun', '--runtime'],
  ['--push', '--push needs --registry'],
])('%s is refused', async (flag, words) => {
  await expect(image('--engine=buildah', flag)).rejects.toThrow(words);
});
