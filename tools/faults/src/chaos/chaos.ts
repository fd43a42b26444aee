import { sleep, systemClock } from '@muster/controller-runtime';
import { crdsYaml, RemoteShuffleService } from '@muster/crd-schema';
import { connect, type KubeClient, Namespaces } from '@muster/kube-client';
import {
  freePort,
  installCrds,
  type OperatorOptions,
  startControlPlane,
  startWebhook,
} from '@muster/local-cluster';
import { describeChange } from '../env/describe-change.ts';
import type { TestEnv, Violation, Workload } from '../env/env.ts';
import { hasLeader, MAX_FAULT_MS, type OperatorDeployment } from '../env/faults.ts';
import { collectGarbage } from '../env/garbage-collector.ts';
import { Random } from '../env/random.ts';
import { retryUntilAnswered } from '../env/requests.ts';
import { settle } from '../env/settle.ts';
import { ShuffleWorkload } from '../shuffle/workload.ts';
import { JOB_KINDS } from '../training/jobs.ts';
import { TrainingWorkload } from '../training/workload.ts';
import { Etcd } from './etcd.ts';
import { FaultScheduler } from './fault-scheduler.ts';
import { LoopbackNetwork } from './network.ts';
import { registerNode } from './node.ts';
import { RealReplica } from './replica.ts';

export interface ChaosOptions {
  readonly faults: number;
  /** The number of faults after which the cluster is left to settle. */
  readonly round: number;
  readonly seed: number;
  readonly print: (line: string) => void;
  readonly trace: (line: string) => void;
  readonly count: (what: string) => void;
}

/** Longer than the five minutes that a job which keeps failing may wait for its next attempt. */
const SETTLE_LIMITS = { limitMs: 7 * 60_000, quietMs: MAX_FAULT_MS };
const API_SERVER_ARGS = [
  '--storage-media-type=application/json',
  // These are then watched straight from etcd, so that its compaction affects their watches.
  '--watch-cache-sizes=services#0,configmaps#0,pytorchjobs.kubeflow.org#0',
];

/** Resolves to the first violation. Its timers go on, so the process has to end afterwards. */
export async function chaos(options: ChaosOptions): Promise<Violation | undefined> {
  const { print, trace, count } = options;
  const cluster = await startControlPlane({ apiServerArgs: API_SERVER_ARGS, onProgress: print });
  const etcd = new Etcd(cluster.etcd);
  let [violated, fail]: [(violation: Violation) => void, (error: unknown) => void] = [
    () => undefined,
    () => undefined,
  ];
  const violation = new Promise<Violation>((...settlers) => void ([violated, fail] = settlers));
  // It may reject during the clean-up, when nothing awaits it.
  violation.catch(() => undefined);
  etcd.follow().catch(fail);
  const env: TestEnv = {
    client: waitingForHistory(connect({ kubeconfig: cluster.kubeconfig }), etcd),
    history: etcd.history,
    network: new LoopbackNetwork({ coordinator: await freePort(), server: await freePort() }, fail),
    clock: systemClock,
    random: new Random(options.seed),
    count,
    note: (text) => trace(`${new Date().toISOString().slice(11, -1)} ${text}`),
    violated: (rule, detail) => (env.note(`BROKEN ${rule}: ${detail}`), violated({ rule, detail })),
  };
  etcd.history.follow((change) => [describeChange(change)].forEach((line) => line && env.note(line)));

  // Kubernetes' garbage collector overlooks an owner that was deleted and re-created while its watch was down.
  collectGarbage(env, env.client, () => 90_000, 'leftovers that the garbage collector overlooked');

  const running = new Map<RealReplica, Promise<void>>();
  const deploy = (
    app: NonNullable<OperatorOptions['app']>,
    args: string[],
    watched: OperatorDeployment['watched'],
  ): OperatorDeployment => {
    const start = (suffix: string): RealReplica => {
      const replica = new RealReplica(`${app}-${suffix}`, env, cluster.kubeconfig);
      const all = [...args, `--leader-election-id=${app}`];
      running.set(
        replica,
        replica
          .run({ app, args: all, env: { POD_NAMESPACE: 'default', MY_POD_NAMESPACE: 'default' } })
          .catch(fail),
      );
      return replica;
    };
    return { replicas: [start('a'), start('b')], lease: { namespace: 'default', name: app }, watched };
  };

  try {
    await installCrds(cluster, crdsYaml([...JOB_KINDS.map(({ kind }) => kind), RemoteShuffleService]));
    await registerNode(env);
    const webhook = await startWebhook(cluster);
    void webhook.exited.then(() => fail(new Error(`the webhook has ended:\n${webhook.logs()}`)));
    const jobs = JOB_KINDS.map(({ resource }) => resource.plural);
    const deployments = [
      deploy('training-operator', ['--leader-elect'], ['pods', 'pods', 'pods', 'pods', 'services', ...jobs]),
      deploy('rss-operator', [], ['pods', 'pods', RemoteShuffleService.plural, 'statefulsets', 'configmaps']),
    ] as const;
    const scheduler = new FaultScheduler(env, deployments, {
      'API server restart': () => cluster.restartApiServer().then(() => true),
      async 'etcd compaction'() {
        const hasHappened = await etcd.compact();
        // Compaction affects only a watch that resumes from an older revision, so the open ones are cut.
        for (const replica of running.keys())
          for (const plural of ['services', 'configmaps', 'pytorchjobs']) replica.breakWatch(plural, 'cut');
        return hasHappened;
      },
    });
    await Promise.race([violation, runRounds(env, scheduler, deployments, options)]);
    await shutDown(running);
    // The logs of the last processes have only now been checked, and may have broken a rule.
    return await Promise.race([violation, undefined]);
  } finally {
    await shutDown(running);
    await cluster.stop();
  }
}

async function shutDown(running: ReadonlyMap<RealReplica, Promise<void>>): Promise<void> {
  for (const replica of running.keys()) replica.shutDown();
  await Promise.all(running.values());
}

async function runRounds(
  env: TestEnv,
  scheduler: FaultScheduler,
  deployments: readonly OperatorDeployment[],
  options: ChaosOptions,
): Promise<void> {
  const { client, clock } = env;
  const isUnfinished = (): boolean => scheduler.total < options.faults || scheduler.missing.length > 0;
  const factories = [
    ...JOB_KINDS.map((jobKind) => (namespace: string) => new TrainingWorkload(env, jobKind, namespace)),
    ...[1, 2].map(() => (namespace: string) => new ShuffleWorkload(env, namespace)),
  ];
  const all: Workload[] = [];
  while (!deployments.every((each) => hasLeader(each, clock.now()))) await sleep(clock, 200);

  for (let round = 1; isUnfinished(); round++) {
    const workloads = await Promise.all(
      factories.map(async (factory, index) => {
        const name = `work-${round}-${index}`;
        await retryUntilAnswered(clock, () => client.create(Namespaces, { metadata: { name } }));
        const workload = factory(name);
        await workload.start();
        return workload;
      }),
    );
    const end = scheduler.total + options.round;
    await scheduler.run(workloads, () => scheduler.total < end && isUnfinished());
    env.note('The faults have stopped');
    all.push(...workloads);
    await settle(env, all, deployments, SETTLE_LIMITS);
    options.print(`Round ${round} is over, after ${scheduler.total} faults in all`);
  }
}

/**
 * A client whose patches resolve only once the history shows them, so that the kubelet never acts on an older state.
 */
function waitingForHistory(client: KubeClient, etcd: Etcd): KubeClient {
  return {
    ...client,
    async patch(...request) {
      const stored = await client.patch(...request);
      await etcd.reach(stored.metadata.resourceVersion);
      return stored;
    },
  };
}
