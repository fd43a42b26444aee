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
import { ShuffleWorkload } from '../shuffle/workload.ts';
import { describeChange } from '../stage/describe.ts';
import { Dice } from '../stage/dice.ts';
import { type Deployment, isLed, LONGEST_FAULT_MS } from '../stage/faults.ts';
import { collectGarbage } from '../stage/garbage-collector.ts';
import { settle } from '../stage/settle.ts';
import { persist, type Stage, type Violation, type Workload } from '../stage/stage.ts';
import { SHAPES } from '../training/jobs.ts';
import { TrainingWorkload } from '../training/workload.ts';
import { Etcd } from './etcd.ts';
import { LoopbackNetwork } from './network.ts';
import { registerNode } from './node.ts';
import { RealReplica } from './replica.ts';
import { Storm } from './storm.ts';

export interface ChaosOptions {
  readonly faults: number;
  /** The state is left to settle after this many. */
  readonly round: number;
  readonly seed: number;
  readonly say: (line: string) => void;
  readonly trace: (line: string) => void;
  readonly tally: (what: string) => void;
}

/** Longer than the five minutes that a job which keeps failing may wait for its next attempt. */
const PATIENCE = { limitMs: 7 * 60_000, quietMs: LONGEST_FAULT_MS };
const API_SERVER_ARGS = [
  '--storage-media-type=application/json',
  // These are then watched straight from etcd, so that its compaction is felt.
  '--watch-cache-sizes=services#0,configmaps#0,pytorchjobs.kubeflow.org#0',
];

/** Resolves to the first violation. Its timers go on, so the process has to end afterwards. */
export async function chaos(options: ChaosOptions): Promise<Violation | undefined> {
  const { say, trace, tally } = options;
  const cluster = await startControlPlane({ apiServerArgs: API_SERVER_ARGS, onProgress: say });
  const etcd = new Etcd(cluster.etcd);
  let [violated, fail]: [(violation: Violation) => void, (error: unknown) => void] = [
    () => undefined,
    () => undefined,
  ];
  const broken = new Promise<Violation>((...settlers) => void ([violated, fail] = settlers));
  // It may settle during the clean-up, when nobody waits for it.
  broken.catch(() => undefined);
  etcd.follow().catch(fail);
  const stage: Stage = {
    client: inStep(connect({ kubeconfig: cluster.kubeconfig }), etcd),
    history: etcd.history,
    network: new LoopbackNetwork({ coordinator: await freePort(), server: await freePort() }, fail),
    clock: systemClock,
    dice: new Dice(options.seed),
    tally,
    note: (text) => trace(`${new Date().toISOString().slice(11, -1)} ${text}`),
    violated: (rule, detail) => (stage.note(`BROKEN ${rule}: ${detail}`), violated({ rule, detail })),
  };
  etcd.history.follow((change) => [describeChange(change)].forEach((line) => line && stage.note(line)));

  // Kubernetes' own overlooks an owner that was deleted and made again while its watch was down.
  collectGarbage(stage, stage.client, () => 90_000, 'leftovers that the garbage collector overlooked');

  const running = new Map<RealReplica, Promise<void>>();
  const deploy = (
    app: NonNullable<OperatorOptions['app']>,
    args: string[],
    watched: Deployment['watched'],
  ): Deployment => {
    const start = (suffix: string): RealReplica => {
      const replica = new RealReplica(`${app}-${suffix}`, stage, cluster.kubeconfig);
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
    await installCrds(cluster, crdsYaml([...SHAPES.map(({ kind }) => kind), RemoteShuffleService]));
    await registerNode(stage);
    const webhook = await startWebhook(cluster);
    void webhook.exited.then(() => fail(new Error(`the webhook has ended:\n${webhook.logs()}`)));
    const jobs = SHAPES.map(({ resource }) => resource.plural);
    const deployments = [
      deploy('training-operator', ['--leader-elect'], ['pods', 'pods', 'pods', 'pods', 'services', ...jobs]),
      deploy('rss-operator', [], ['pods', 'pods', RemoteShuffleService.plural, 'statefulsets', 'configmaps']),
    ] as const;
    const storm = new Storm(stage, deployments, {
      'API server restart': () => cluster.restartApiServer().then(() => true),
      async 'etcd compaction'() {
        const hasHappened = await etcd.compact();
        // An open watch is past what was compacted. Only one that resumes can miss it.
        for (const replica of running.keys())
          for (const plural of ['services', 'configmaps', 'pytorchjobs']) replica.breakWatch(plural, 'cut');
        return hasHappened;
      },
    });
    await Promise.race([broken, playRounds(stage, storm, deployments, options)]);
    await retire(running);
    // The last processes' logs have only now been judged.
    return await Promise.race([broken, undefined]);
  } finally {
    await retire(running);
    await cluster.stop();
  }
}

async function retire(running: ReadonlyMap<RealReplica, Promise<void>>): Promise<void> {
  for (const replica of running.keys()) replica.retire();
  await Promise.all(running.values());
}

async function playRounds(
  stage: Stage,
  storm: Storm,
  deployments: readonly Deployment[],
  options: ChaosOptions,
): Promise<void> {
  const { client, clock } = stage;
  const isUnfinished = (): boolean => storm.total < options.faults || storm.missing.length > 0;
  const casts = [
    ...SHAPES.map((shape) => (namespace: string) => new TrainingWorkload(stage, shape, namespace)),
    ...[1, 2].map(() => (namespace: string) => new ShuffleWorkload(stage, namespace)),
  ];
  const all: Workload[] = [];
  while (!deployments.every((each) => isLed(each, clock.now()))) await sleep(clock, 200);

  for (let round = 1; isUnfinished(); round++) {
    const workloads = await Promise.all(
      casts.map(async (cast, index) => {
        const name = `work-${round}-${index}`;
        await persist(clock, () => client.create(Namespaces, { metadata: { name } }));
        const workload = cast(name);
        await workload.start();
        return workload;
      }),
    );
    const end = storm.total + options.round;
    await storm.rage(workloads, () => storm.total < end && isUnfinished());
    stage.note('The faults have stopped');
    all.push(...workloads);
    await settle(stage, all, deployments, PATIENCE);
    options.say(`Round ${round} is over, after ${storm.total} faults in all`);
  }
}

/** A kubelet that has written must not then act on a history that lacks what came before its write. */
function inStep(client: KubeClient, etcd: Etcd): KubeClient {
  return {
    ...client,
    async patch(...request) {
      const stored = await client.patch(...request);
      await etcd.reach(stored.metadata.resourceVersion);
      return stored;
    },
  };
}
