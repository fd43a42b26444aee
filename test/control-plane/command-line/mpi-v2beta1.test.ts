import { beforeAll, expect, test } from '@jest/globals';
import { ConfigMaps, Jobs, Namespaces, Pods, Secrets, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parseManifests } from '@muster/manifests';
import { grant } from '../clusters/rbac.fixture.ts';
import { readMpiCorpus } from '../corpus.fixture.ts';
import { PluginPodGroups } from '../training/crds.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import { launcherPod, mpiJob } from '../training/mpi-v2beta1.fixture.ts';
import { FaultyProxy } from '../training/proxy.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainingEnv('mpi-v2beta1');
const NEVER = { Launcher: { restartPolicy: 'Never' }, Worker: 1 };
const FLAGS = ['--gang-scheduling=gangs', '--cluster-domain=corp.example'];

let team: Scenario;
let researcher: string;
beforeAll(async () => {
  team = await env.prepare(mpiJob(NEVER));
  const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
  await env.client.patch(
    Namespaces,
    { name: team.namespace },
    { type: 'merge', body: { metadata: { labels } } },
  );
  await env.startOperatorFor(team, { args: FLAGS });
  // No permission on Secrets or Jobs.
  const resources = ['mpijobs', 'pods', 'pods/log', 'events', 'configmaps', 'resourcequotas', 'podgroups'];
  await grant(env.client, 'mpi-researcher', [{ apiGroups: ['*'], resources, verbs: ['*'] }], team.namespace);
  researcher = await env.cluster.kubeconfigFor('mpi-researcher');
});

const muster = (line: string, input?: object, kubeconfig = researcher) =>
  invoke([...line.split(' '), '-n', team.namespace, '--kubeconfig', kubeconfig], JSON.stringify(input));

/** Waits until `why NAME` gives this cause, and a listing the same. Resolves to the text. */
const whyBecomes = (name: string, cause: string) =>
  eventually(`the cause ${cause} for ${name}`, async () => {
    const { out } = await muster(`why ${name}`);
    expect(out).toMatch(new RegExp(`^mpijob/${name}: (Failed, )?${cause}\n`));
    expect((await muster(`get mpijob/${name}`)).out).toContain(cause);

    return out;
  });

test.concurrent('a job goes through every command', async () => {
  const s = await team.submitAnother(mpiJob(NEVER, {}, 'tour'));
  const first = await launcherPod(s);
  await s.runPods(first, 'tour-worker-0');
  expect(await muster('wait tour --for running')).toMatchObject({ code: 0 });
  await whyBecomes('tour', 'Healthy');
  expect((await muster('get mpijobs tour')).out).toMatch(/^tour +MPIJob +Running +2\/2 +0 /m);
  expect((await muster('get tour -o json')).out).toContain('"apiVersion": "kubeflow.org/v2beta1"');
  expect((await muster('usage tour --wall')).out).toContain('tour');
  expect((await muster(`status ${first}`)).err).toContain('that is a pod of mpijob/tour');
  expect(
    (await invoke(['__complete', 'why', '-n', team.namespace, '--kubeconfig', researcher, 'mpijob/tou'])).out,
  ).toContain('mpijob/tour\tMPIJob');
  await eventually("the Job's events", async () =>
    expect((await muster('describe tour')).out).toMatch(/SuccessfulCreate +1 +job\/tour-launcher/),
  );

  expect(await muster('restart tour')).toMatchObject({ code: 0 });
  expect(await launcherPod(s)).not.toBe(first);
  expect(await muster('suspend tour')).toMatchObject({ code: 0 });
  expect(await muster('wait tour --for suspended')).toMatchObject({ code: 0 });
  await eventually('the Job and its pod to go', async () =>
    expect((await muster('status tour')).out).toMatch(/Launcher +0\/1 +NoPod/),
  );
  expect(await muster('resume tour')).toMatchObject({ code: 0 });
  await s.exitPod(await launcherPod(s), 0);
  expect(await muster('wait tour')).toMatchObject({ code: 0 });

  expect(await muster('rerun tour --image pi:2 --replicas worker=2')).toMatchObject({ code: 0, err: '' });
  expect((await s.find(Pods, 'tour-rerun-1-worker-1')).spec.containers[0].image).toBe('pi:2');
  expect((await muster('delete mpijob tour tour-rerun-1')).out).toBe(
    'mpijob/tour deleted\nmpijob/tour-rerun-1 deleted\n',
  );
});

test.concurrent("why finds Pod Security's refusal on the launcher's Job", async () => {
  const privileged = { container: { securityContext: { privileged: true } } };
  const s = await team.submitAnother(mpiJob({ Launcher: privileged, Worker: 1 }, {}, 'refused'));
  await s.runPods('refused-worker-0');
  expect(await whyBecomes('refused', 'CreationRefused')).toMatch(
    /Job refused-launcher: .*violates PodSecurity/,
  );
});

test.concurrent("why names the launcher's wait for a worker, and then that worker's eviction", async () => {
  const s = await team.submitAnother(
    mpiJob(NEVER, { launcherCreationPolicy: 'WaitForWorkersReady' }, 'waits'),
  );
  await s.setPodStatus('waits-worker-0', {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'False' }],
  });
  await whyBecomes('waits', 'WaitingForWorkers');
  const message = 'The node was low on resource: memory.';
  await s.setPodStatus('waits-worker-0', { phase: 'Failed', reason: 'Evicted', message });
  expect(await whyBecomes('waits', 'Evicted')).toContain('RestartFree');
});

test.concurrent('why gives the fix for the SSH failure that used up the retries', async () => {
  const s = await team.submitAnother(mpiJob(NEVER, { runPolicy: { backoffLimit: 0 } }, 'unknown-key'));
  await s.runPods('unknown-key-worker-0');
  const terminated = { exitCode: 255, reason: 'Error', message: 'Host key verification failed.\r\n' };
  await s.setContainerState(await launcherPod(s), 'Failed', { terminated });
  expect(await whyBecomes('unknown-key', 'BackoffLimitExceeded')).toContain('StrictHostKeyChecking no');
});

test.concurrent('why sees a failed worker that the launcher has not noticed', async () => {
  const s = await team.submitAnother(mpiJob(NEVER, {}, 'unnoticed'));
  await s.runPods(await launcherPod(s), 'unnoticed-worker-0');
  await s.reaches('Running');
  await s.exitPod('unnoticed-worker-0', 1);
  await s.event('Warning', 'ReplicaFailed');
  expect(await whyBecomes('unnoticed', 'ReplicaFailed')).toContain('The launcher still runs');
  expect((await muster('status unnoticed')).out).toContain('nothing was restarted');
  expect((await muster('get unnoticed')).out).toMatch(/Running +1\/2 +0 /);
});

test.concurrent('whoever has a v1 manifest is told how to switch', async () => {
  const advice = expect.stringMatching(
    /serves MPIJob in kubeflow.org\/v2beta1, .*deletes every MPIJob.*mpiJobVersion=v1 /,
  );
  expect(await muster('validate --served -f -', job('MPIJob', NEVER))).toMatchObject({
    code: 2,
    out: advice,
  });
  expect(await muster('get mpijobs.v1.kubeflow.org')).toMatchObject({ code: 1, err: advice });
  expect(await muster('status mpijob.v1/x')).toMatchObject({ code: 1, err: advice });
  expect(await muster('why never-applied')).toMatchObject({ code: 4, err: advice });
  expect(await muster('validate --served -f -', mpiJob(NEVER))).toMatchObject({ code: 0, err: '' });
  expect((await muster('get tfjobs')).err).toContain('crds --mpi-job-version=v2beta1 |');
});

const EXAMPLES = readMpiCorpus('examples').map(([path, text]) => [
  path,
  parseManifests(Buffer.from(text), path)[0].object,
]);

test.concurrent.each(
  [['our own', mpiJob(NEVER, { runLauncherAsWorker: true })], ...EXAMPLES].map((each, at) => [
    ...each,
    `r${at}`,
  ]),
)('render prints what the operator creates for %s', async (_, example, name) => {
  const manifest = { ...example, metadata: { name } };
  const s = await team.submitAnother(manifest);
  const { metadata } = await s.job();
  const { out } = await muster(`render -f - -o json ${FLAGS.join(' ')}`, {
    ...manifest,
    metadata: { name, uid: metadata.uid },
  });
  const rendered = JSON.parse(out).items;
  await s.find(Jobs, `${name}-launcher`);
  for (const resource of [PluginPodGroups, Services, ConfigMaps, Secrets, Pods, Jobs]) {
    const expected = rendered.filter(({ kind }) => kind === resource.kind);
    await eventually(`the ${resource.plural} of ${name}`, async () => {
      const own = (await s.list(resource)).filter(
        (each) => each.metadata.ownerReferences?.[0]?.uid === metadata.uid,
      );
      expect(own).toMatchObject(expected.map((each) => asStored(each)));
    });
  }
  expect(rendered.find(({ kind }) => kind === 'Secret').data).toEqual({
    'ssh-privatekey': '',
    'ssh-publickey': '',
  });
});

/** The API server leaves out what is empty, writes a quantity as a string, and gives a list's items no type. */
function asStored({ apiVersion, kind, ...object }) {
  const text = JSON.stringify(object, (key, value) => {
    if (key === 'limits' || key === 'requests')
      return Object.fromEntries(Object.entries(value).map(([name, amount]) => [name, `${amount}`]));
    return value === '' ? undefined : value;
  });
  return JSON.parse(text);
}

test('a listing makes as many requests for six jobs as for one', async () => {
  const proxy = await FaultyProxy.start(env.cluster.kubeconfig);
  env.onClose(() => proxy.close());
  const requestsFor = async (selector: string) => {
    const before = proxy.requests.length;
    const { out } = await invoke([
      'get',
      '-A',
      '-l',
      selector,
      '--no-headers',
      '--kubeconfig',
      proxy.kubeconfig,
    ]);
    return { jobs: out.trim().split('\n').length, requests: proxy.requests.length - before };
  };
  const privileged = { container: { securityContext: { privileged: true } } };
  for (const index of [0, 1, 2, 3, 4, 5]) {
    const labels = { 'counted-job': `${index}` };
    const manifest = mpiJob({ Launcher: privileged, Worker: 1 });
    const s = await team.submitAnother({ ...manifest, metadata: { name: `counted-${index}`, labels } });
    await s.find(Pods, `counted-${index}-worker-0`);
  }
  const one = await requestsFor('counted-job=0');
  expect(await requestsFor('counted-job')).toEqual({ jobs: 6, requests: one.requests });
  expect(proxy.requests.filter(({ path }) => /\/(secrets|jobs)\b/.test(path))).toEqual([]);
});
