import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { FakeKubelet } from '@muster/fake-kubelet';
import { connect, type Connection, Pods } from '@muster/kube-client';
import {
  type Cluster,
  eventually,
  type Operator,
  run,
  startControllerManager,
  startControlPlane,
  startOperator,
  startTrainer,
} from '@muster/local-cluster';
import { describeUnless } from '../skip.fixture.ts';

jest.setTimeout(600_000);

const { TRAINER_BINARY = '', TRAINER_SOURCE = '', JOBSET_BINARY = '', JOBSET_SOURCE = '' } = process.env;
const WITHOUT_TRAINER =
  TRAINER_BINARY && TRAINER_SOURCE && JOBSET_BINARY && JOBSET_SOURCE
    ? undefined
    : 'Set TRAINER_BINARY and JOBSET_BINARY to the two controllers, and TRAINER_SOURCE and JOBSET_SOURCE to their sources.';
const PEERS = {
  binary: TRAINER_BINARY,
  source: TRAINER_SOURCE,
  jobSet: { binary: JOBSET_BINARY, source: JOBSET_SOURCE },
};

const PAGE = readFileSync(new URL('../../../docs/trainer-switch.md', import.meta.url), 'utf8');
const NODE = 'node';

describeUnless(WITHOUT_TRAINER, 'the switch between Trainer and Muster', () => {
  let cluster: Cluster;
  let client: Connection;
  let kubelet: FakeKubelet;
  let controllers: { stop(): Promise<void> };
  let trainer: Operator;
  let muster: Operator;

  const kubectl = (line: string, ...more: string[]) => cluster.kubectl([...line.split(' '), ...more]);
  const get = async (what: string) => JSON.parse(await kubectl(`get ${what} --output=json`));
  const waitFor = (what: string, condition: string) =>
    kubectl(`wait ${what} --for=${condition} --timeout=60s`);
  const create = (apiVersion: string, kind: string, name: string, spec: object) =>
    eventually(`the ${kind} ${name} to be accepted`, () =>
      cluster.kubectl(['create', '--filename=-'], {
        input: JSON.stringify({ apiVersion, kind, metadata: { name }, spec }),
      }),
    );
  const submit = (name: string, suspend = false, runtime = 'plain') =>
    create('trainer.kubeflow.org/v1alpha1', 'TrainJob', name, {
      runtimeRef: { name: runtime },
      trainer: { numNodes: 1 },
      suspend,
    });
  const resume = (name: string) =>
    kubectl(`patch trainjob ${name} --type=merge --patch={"spec":{"suspend":false}}`);
  const podsOf = (name: string) =>
    client.list(Pods, { namespace: 'default', labelSelector: `jobset.sigs.k8s.io/jobset-name=${name}` });
  const ownersOf = async (name: string) =>
    (await podsOf(name)).map(({ metadata }) => metadata.ownerReferences?.[0]?.kind).sort();

  /** Waits for a new pod that an object of this kind owns, and starts it. */
  async function start(name: string, owner: 'Job' | 'TrainJob') {
    const pod = await eventually(`a new pod of ${name}`, async () => {
      const pending = (await podsOf(name)).find(({ status }) => status?.phase === 'Pending');
      if (!pending) throw new Error(await kubectl(`get events --field-selector=involvedObject.name=${name}`));
      return pending;
    });
    expect(pod.metadata.ownerReferences?.[0]?.kind).toBe(owner);
    await kubelet.bind(pod);
    await kubelet.run(pod);
    return pod;
  }

  async function runToEnd(name: string, owner: 'Job' | 'TrainJob', exitCode = 0) {
    await kubelet.exit(await start(name, owner), exitCode);
    await waitFor(`trainjob/${name}`, `condition=${exitCode === 0 ? 'Complete' : 'Failed'}`);
  }

  /** Runs the page's block of commands that has these words. */
  async function runDocumented(words: string) {
    const script = [...PAGE.matchAll(/```sh\n(.*?)```/gs)].find(([block]) => block.includes(words))?.[1];
    if (!script) throw new Error(`docs/trainer-switch.md has no block with ${words}`);
    const PATH = `${dirname(cluster.kubectlPath)}:/usr/bin:/bin`;
    await run(['sh', '-ec', script], {
      env: { PATH, KUBECONFIG: cluster.kubeconfig, HOME: cluster.directory },
    });
  }

  beforeAll(async () => {
    cluster = await startControlPlane({ controllerManager: false });
    client = connect({ kubeconfig: cluster.kubeconfig });
    kubelet = new FakeKubelet(client, { nodeName: NODE });
    trainer = await startTrainer(cluster, PEERS);
    controllers = await startControllerManager(cluster, [
      'job',
      'garbagecollector',
      'serviceaccount',
      'pvc-protection',
    ]);

    const labels = { 'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer' };
    const jobsWith = (more: object) => {
      const template = {
        spec: { restartPolicy: 'Never', containers: [{ name: 'node', image: 'trainer:1', ...more }] },
      };
      return [{ name: 'node', template: { metadata: { labels }, spec: { backoffLimit: 0, template } } }];
    };
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    };
    const runtimes = {
      plain: { replicatedJobs: jobsWith({}) },
      claim: {
        volumeClaimPolicies: [{ templates: [claim] }],
        replicatedJobs: jobsWith({ volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
      },
    };
    for (const [name, spec] of Object.entries(runtimes))
      await create('trainer.kubeflow.org/v1alpha1', 'ClusterTrainingRuntime', name, {
        mlPolicy: { torch: {} },
        template: { spec },
      });
  });

  afterAll(async () => {
    client?.close();
    await muster?.kill();
    await trainer?.kill();
    await controllers?.stop();
    await cluster?.stop();
  });

  test('to Muster: queued jobs run, finished ones stay as they are, and a running one is left to JobSet', async () => {
    for (const name of ['complete', 'failed', 'running']) await submit(name);
    await submit('queued', true);
    await submit('queued-claim', true, 'claim');
    await runToEnd('complete', 'Job');
    await runToEnd('failed', 'Job', 1);
    const running = await start('running', 'Job');
    await waitFor('trainjob/running', 'jsonpath={.status.jobsStatus[0].ready}=1');
    await waitFor('jobset/queued jobset/queued-claim', 'condition=Suspended');

    // Ending Trainer's process would end JobSet's too, which has to go on.
    process.kill(trainer.pid, 'SIGSTOP');
    await kubectl('delete validatingwebhookconfiguration/trainer mutatingwebhookconfiguration/trainer');
    const untouched = async () =>
      (await get('trainjobs complete failed running')).items.map(({ status }: { status: object }) => status);
    const before = await untouched();
    await submit('meanwhile');
    await runDocumented('kubectl delete jobset');
    muster = await startOperator(cluster, { app: 'trainjob-operator' });

    await runToEnd('meanwhile', 'TrainJob');
    for (const name of ['queued', 'queued-claim']) {
      await resume(name);
      await runToEnd(name, 'TrainJob');
    }
    expect((await get('pvc/data-queued-claim')).metadata.ownerReferences).toMatchObject([
      { kind: 'TrainJob' },
    ]);

    await eventually('the event', async () =>
      expect(
        (await get('events --field-selector=reason=OwnsJobSet,involvedObject.name=running')).items,
      ).toHaveLength(1),
    );
    await kubelet.exit(running, 0);
    await waitFor('jobset/running', 'condition=Completed');
    expect(await untouched()).toEqual(before);
    for (const name of ['complete', 'failed', 'running']) expect(await ownersOf(name)).toEqual(['Job']);

    // Without its JobSet, only a job's own status says that it has ended.
    await kubectl('delete jobset complete failed running --cascade=foreground');
    await runToEnd('running', 'TrainJob');
    expect([await podsOf('complete'), await podsOf('failed')]).toEqual([[], []]);
  });

  test('back to Trainer: queued jobs run and complete ones stay, but a running or a failed one would run twice', async () => {
    for (const name of ['done', 'deleted', 'kept', 'live']) await submit(name);
    await submit('waiting', true);
    await runToEnd('done', 'TrainJob');
    await runToEnd('deleted', 'TrainJob', 1);
    await start('live', 'TrainJob');
    await waitFor('trainjob/waiting', 'condition=Suspended');
    await runDocumented('kubectl delete trainjob');
    expect(await kubectl('get trainjobs deleted failed --ignore-not-found')).toBe('');
    await runToEnd('kept', 'TrainJob', 1);

    await muster.stop();
    await trainer.kill();
    trainer = await startTrainer(cluster, PEERS);
    await resume('waiting');
    await runToEnd('waiting', 'Job');
    for (const name of ['live', 'kept'])
      await eventually(`a second pod of ${name}`, async () =>
        expect(await ownersOf(name)).toEqual(['Job', 'TrainJob']),
      );
    expect(await ownersOf('done')).toEqual(['TrainJob']);
    await waitFor('trainjob/done', 'condition=Complete');
  });
});
