import { expect, it } from '@jest/globals';
import { trainingKinds } from '@muster/crd-schema';
import { serve } from '../api-server.fixture.ts';
import { podOf } from '../objects.fixture.ts';

async function exec(kindName: string, counts: Record<string, number>, argv: string[]) {
  const kind = trainingKinds.find((each) => each.kind === kindName);
  const entries = Object.entries(counts);
  const job = {
    metadata: { name: 'mnist', namespace: 'lab', uid: 'job' },
    spec: {
      [`${kind?.replicaField}`]: Object.fromEntries(entries.map(([type, replicas]) => [type, { replicas }])),
    },
  };
  const pods = entries.flatMap(([type, count]) =>
    Array.from({ length: count }, (_, index) => podOf(type.toLowerCase(), index)),
  );
  const server = await serve({ [`${kind?.plural}`]: [job], pods });
  return { ...(await server.muster(...argv).ended), calls: server.kubectlCalls };
}

it.each([
  ['PyTorchJob', { Master: 1, Worker: 2 }, '', 'master-0'],
  ['PyTorchJob', { Master: 1, Worker: 2 }, '--rank 2', 'worker-1'],
  ['PyTorchJob', { Worker: 3 }, '--rank 2', 'worker-2'],
  ['PyTorchJob', { Master: 1, Worker: 2 }, '--index 1', 'worker-1'],
  ['JAXJob', { Worker: 2 }, '--rank 1', 'worker-1'],
  ['MPIJob', { Launcher: 1, Worker: 2 }, '', 'launcher-0'],
  ['MPIJob', { Launcher: 1, Worker: 2 }, '--rank 0', 'worker-0'],
  ['TFJob', { PS: 2, Chief: 1, Worker: 2 }, '--rank 1', 'worker-0'],
  ['TFJob', { PS: 2, Worker: 2 }, '--type PS --index 1', 'ps-1'],
])('in a %s of %j, "%s" is %s', async (kind, counts, flags, replica) => {
  const argv = `exec mnist ${flags} -c pytorch -- ls`.split(/ +/);
  expect((await exec(kind, counts, argv)).calls[0]?.[1]).toBe(`mnist-${replica}`);
});

it("takes a pod's name in place of the job's", async () => {
  const { calls } = await exec(
    'PyTorchJob',
    { Master: 1, Worker: 2 },
    'exec mnist-worker-1 -- ls'.split(' '),
  );
  expect(calls[0]?.[1]).toBe('mnist-worker-1');
});

it("gives kubectl the user's identity and the command as it is", async () => {
  const command = ['sh', '-c', 'echo $(id); a b', '-n=x', '--help', '--', '--stdin=false', 'get'];
  const flags = '--context c --as ada --as-group a --as-group=b --as-uid 7 exec -it mnist --'.split(' ');
  expect((await exec('PyTorchJob', { Master: 1 }, [...flags, ...command])).calls).toEqual([
    [
      ...['exec', 'mnist-master-0', '--container=pytorch', '--namespace=lab', '--context=c'],
      ...['--as=ada', '--as-uid=7', '--as-group=a', '--as-group=b', '--stdin', '--tty', '--', ...command],
    ],
  ]);
});

it.each([
  ['exec mnist ls', 1, 'a command after --'],
  ['exec -- ls', 1, 'give a name'],
  ['exec mnist --rank 2 -- ls', 1, 'has ranks 0 to 1'],
  ['exec mnist --rank 1 --type worker -- ls', 1, 'cannot be used with'],
  ['exec mnist --type ps -- ls', 1, 'its types are master, worker'],
  ['exec mnist --index 5 -- ls', 4, 'no pod for worker-5'],
  ['exec mnist -c nope -- ls', 1, 'the containers are proxy, pytorch'],
  ['exec mnist -c proxy -- ls', 1, "run 'kubectl muster why -n lab pytorchjob/mnist'"],
  ['exec mnist-worker-0 --rank 0 -- ls', 1, 'is one replica already'],
  ['logs mnist --rank 2', 1, 'has ranks 0 to 1'],
  ['why mnist-worker-0', 4, 'that is a pod of pytorchjob/mnist'],
  ['rerun mnist --env A=1 B=2', 1, "unexpected 'B=2'; repeat the flag"],
])('refuses %s', async (line, code, why) => {
  expect(await exec('PyTorchJob', { Master: 1, Worker: 1 }, line.split(' '))).toEqual({
    out: '',
    err: expect.stringContaining(why),
    code,
    calls: [],
  });
});
