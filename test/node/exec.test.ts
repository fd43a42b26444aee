import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from '@jest/globals';
import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { appCommand, eventually } from '@muster/local-cluster';
import { describeOnNode } from './describe-on-node.ts';
import { busyboxJob, shell } from './recovery.fixture.ts';
import { useSharedNode } from './shared-node/client.ts';

describeOnNode('kubectl muster exec', () => {
  const env = useSharedNode('exec');

  async function muster(args: readonly string[], input = '', PATH = dirname(env.node.kubectlPath)) {
    const [node, ...bundle] = appCommand('kubectl-muster');
    const flags = [`--kubeconfig=${env.node.kubeconfig}`, '-n', env.namespace];
    const child = spawn(node, [...bundle, ...flags, ...args], { env: { PATH, HOME: env.node.directory } });
    child.stdin.end(input);
    const [out, err, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { out, err, code };
  }

  beforeAll(async () => {
    const containers = [shell('echo "I am rank $RANK"; sleep 3600')];
    const metadata = { name: 'j', namespace: env.namespace };
    await env.client.create<TrainingJob>(PyTorchJob, {
      ...busyboxJob('j', {}, containers, containers),
      metadata,
    });
    await eventually('both replicas to run', async () => {
      const job = await env.client.get<TrainingJob>(PyTorchJob, metadata);
      expect(job?.status?.replicaStatuses).toMatchObject({ Master: { active: 1 }, Worker: { active: 1 } });
    });
  });

  test('runs in the replica with that rank, with standard input and the arguments as they are', async () => {
    const script = 'echo "$RANK $1"; cat';
    expect(
      await muster(['exec', 'j', '--rank', '1', '-i', '--', 'sh', '-c', script, 'sh', '-n=$(id) x'], 'typed'),
    ).toEqual({
      out: '1 -n=$(id) x\ntyped',
      err: '',
      code: 0,
    });
  });

  test('runs in the master by default, and passes on any exit code', async () => {
    expect(await muster(['exec', 'j', '--', 'sh', '-c', 'echo $RANK; exit 130'])).toMatchObject({
      out: '0\n',
      code: 130,
    });
  });

  test('says so if there is no kubectl', async () => {
    expect(await muster(['exec', 'j', '--', 'true'], '', '/nonexistent')).toMatchObject({
      err: expect.stringContaining('exec needs kubectl'),
      code: 1,
    });
  });

  test('logs takes the name of a pod', async () => {
    expect(await muster(['logs', 'j-worker-0'])).toEqual({ out: 'I am rank 1\n', err: '', code: 0 });
  });
});
