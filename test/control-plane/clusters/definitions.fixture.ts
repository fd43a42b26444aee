// The control planes that test files share. README.md says which one a test should use.
import {
  crdsYaml,
  JAXJob,
  MPIJobV2beta1,
  PyTorchJob,
  RemoteShuffleService,
  trainerKinds,
} from '@muster/crd-schema';
import { connect } from '@muster/kube-client';
import {
  type Cluster,
  type Operator,
  startControllerManager,
  startOperator,
  startWebhook,
} from '@muster/local-cluster';
import { shuffleRules } from '@muster/rss-controller';
import { frameworks, mpiV2beta1, trainingRules } from '@muster/training-job-controller';
import { trainJobRules } from '@muster/trainjob-controller';
import { readTrainerCorpus, upstreamCrds } from '../corpus.fixture.ts';
import { PluginPodGroups, schemalessCrd, VolcanoPodGroups, Workloads } from '../training/crds.fixture.ts';
import { grant, SHUFFLE_USER, TRAINING_USER, TRAINJOB_USER } from './rbac.fixture.ts';
import { startWithCrds } from './start.fixture.ts';

export type ClusterName = keyof typeof CLUSTERS;
export type AppName = 'training-operator' | 'rss-operator' | 'webhook-server';

export interface StartedCluster {
  readonly cluster: Cluster;
  /** The apps that serve every namespace of this control plane. */
  readonly apps?: Record<AppName, Operator>;
}

const WORKLOAD_CONTROLLERS = ['statefulset', 'deployment', 'replicaset'];

export const CLUSTERS = {
  async shared(): Promise<StartedCluster> {
    const thirdParty = [VolcanoPodGroups, PluginPodGroups, Workloads].map(schemalessCrd).join('');
    return { cluster: await start(`${crdsYaml()}\n${thirdParty}`, WORKLOAD_CONTROLLERS) };
  },

  async 'with-operators'(): Promise<StartedCluster> {
    const cluster = await start(crdsYaml() + crdsYaml(trainerKinds), [
      ...WORKLOAD_CONTROLLERS,
      'garbagecollector',
      'resourcequota',
    ]);
    const [training, shuffle, webhook] = await Promise.all([
      startOperator({ kubeconfig: await cluster.kubeconfigFor(TRAINING_USER) }),
      startOperator({ kubeconfig: await cluster.kubeconfigFor(SHUFFLE_USER) }, { app: 'rss-operator' }),
      // Training jobs must work without the webhook.
      startWebhook(cluster, { args: ['--api-group=uniffle.apache.org'] }),
    ]);
    return {
      cluster,
      apps: { 'training-operator': training, 'rss-operator': shuffle, 'webhook-server': webhook },
    };
  },

  async exclusive(): Promise<StartedCluster> {
    return { cluster: await start(crdsYaml([JAXJob, PyTorchJob, RemoteShuffleService]), []) };
  },

  async 'mpi-v2beta1'(): Promise<StartedCluster> {
    const crds = crdsYaml([MPIJobV2beta1]) + [VolcanoPodGroups, PluginPodGroups].map(schemalessCrd).join('');
    return { cluster: await start(crds, ['job', 'garbagecollector'], [mpiV2beta1]) };
  },

  async 'upstream-crds'(): Promise<StartedCluster> {
    const trainers = readTrainerCorpus('crds').map(([, text]) => text);
    return { cluster: await start([upstreamCrds(), ...trainers].join('\n---\n'), WORKLOAD_CONTROLLERS) };
  },
};

async function start(crds: string, controllers: string[], served = frameworks): Promise<Cluster> {
  const cluster = await startWithCrds(crds);
  if (controllers.length > 0) await startControllerManager(cluster, controllers);
  const client = connect({ kubeconfig: cluster.kubeconfig });
  await grant(client, TRAINING_USER, trainingRules(served));
  await grant(client, TRAINJOB_USER, trainJobRules());
  await grant(client, SHUFFLE_USER, shuffleRules);
  client.close();
  return cluster;
}
