import { crdsYaml, trainerKinds } from '@muster/crd-schema';
import { connect, Namespaces, PriorityClasses } from '@muster/kube-client';
import {
  type Cluster,
  installCrds,
  type Operator,
  startControllerManager,
  startControlPlane,
  startOperator,
  startTrainer,
  startWebhook,
  trainerCrds,
  type TrainerOptions,
} from '@muster/local-cluster';
import { POD_GROUP_CRDS } from '../compare/pod-groups.fixture.ts';
import { activityFromMetrics } from '../compare/side.fixture.ts';
import { PRIORITIES } from '../training/templates.fixture.ts';
import { COMPARED, TrainJobSide } from './views.fixture.ts';

/** The same on both sides, since a pod's `job-key` is a hash of it. */
const NAMESPACE = 'compared-jobs';
const CLEAN_UP = ['garbagecollector', 'pvc-protection'];

export interface OurSide {
  readonly crds: 'upstream' | 'ours';
  /** Flags for Muster's operator, to make a difference that the test must find. */
  readonly injected?: readonly string[];
}

/**
 * Runs Trainer, JobSet and the Job controller on one control plane, and Muster's operator and webhook on another, for as
 * long as `use` takes. They cannot share one, since Trainer works on every namespace.
 */
export async function withSides<T>(
  upstream: TrainerOptions,
  { crds, injected = [] }: OurSide,
  use: (ours: TrainJobSide, theirs: TrainJobSide) => Promise<T>,
): Promise<T> {
  const cleanUps: (() => unknown)[] = [];
  const running = (operator: Operator) => {
    cleanUps.unshift(operator.kill);
    return operator;
  };

  async function side(controllers: readonly string[], start: (cluster: Cluster) => Promise<Operator>) {
    const cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
    cleanUps.unshift(() => cluster.stop());
    const client = connect({ kubeconfig: cluster.kubeconfig, maxInFlight: 8, timeoutMs: 120_000 });
    cleanUps.unshift(() => client.close());
    await installCrds(cluster, POD_GROUP_CRDS);
    await client.create(Namespaces, { metadata: { name: NAMESPACE } });
    for (const [name, value] of Object.entries(PRIORITIES))
      await client.create(PriorityClasses, { metadata: { name }, value });

    const operator = await start(cluster);
    cleanUps.unshift((await startControllerManager(cluster, controllers)).stop);
    const activity = () => activityFromMetrics(operator);
    const started = new TrainJobSide({
      client,
      namespace: NAMESPACE,
      compared: COMPARED,
      podGroups: undefined,
      activity,
    });
    const watches = new AbortController();
    cleanUps.unshift(() => watches.abort());
    await started.follow(watches.signal);
    return started;
  }

  try {
    const theirs = await side(['job', ...CLEAN_UP], async (cluster) =>
      running(await startTrainer(cluster, upstream)),
    );
    const ours = await side(CLEAN_UP, async (cluster) => {
      const manifests = crds === 'ours' ? crdsYaml(trainerKinds) : trainerCrds(upstream.source);
      await installCrds(cluster, manifests, { serverSide: true });
      running(await startWebhook(cluster, { args: ['--api-group=trainer.kubeflow.org'] }));
      return running(await startOperator(cluster, { app: 'trainjob-operator', args: injected }));
    });
    return await use(ours, theirs);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
