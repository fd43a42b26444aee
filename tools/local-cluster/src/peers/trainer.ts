import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../cluster.ts';
import { installCrds } from '../muster/crds.ts';
import { freePort } from '../process/free-port.ts';
import { ProcessScope } from '../process/process-scope.ts';
import { type Operator, superviseOperator } from '../process/supervise.ts';
import { SetupError } from '../setup-error.ts';
import { type JobSetOptions, startJobSet } from './jobset.ts';
import { registerWebhooks, writeServingCertificate } from './webhooks.ts';

const UNTHROTTLED = 1_000_000;
/** Trainer's release adds this to its webhooks for runtimes. */
const VALIDATED = {
  matchExpressions: [
    { key: 'trainer.kubeflow.org/webhook-validation', operator: 'NotIn', values: ['disabled'] },
  ],
};

export interface TrainerOptions {
  /** The path of a Trainer 2.3 controller. */
  readonly binary: string;
  /** The folder of the same release's source, from which the CRDs and the webhook configurations are read. */
  readonly source: string;
  readonly jobSet: Pick<JobSetOptions, 'binary' | 'source'>;
  readonly signal?: AbortSignal;
}

/** Trainer's controller. JobSet's ends with it. */
export interface Trainer extends Operator {
  readonly jobSetPid: number;
}

function readManifest(source: string, path: string): string {
  const file = join(source, 'manifests/base', path);
  if (!existsSync(file)) throw new SetupError(`${source} is not Trainer's source: it has no ${file}`);
  return readFileSync(file, 'utf8');
}

/** The three CRDs in Trainer's source. They are too large for a client-side apply. */
export function trainerCrds(source: string): string {
  return ['trainjobs', 'trainingruntimes', 'clustertrainingruntimes']
    .map((plural) => readManifest(source, `crds/trainer.kubeflow.org_${plural}.yaml`))
    .join('\n---\n');
}

/**
 * Runs Kubeflow Trainer and JobSet on a control plane, with their CRDs and webhooks, and with no effective limit on
 * their requests. Pods appear only if the Job controller runs too. Install the CRDs of PodGroups first, since Trainer
 * looks for them only when it starts.
 */
export async function startTrainer(
  cluster: Pick<Cluster, 'kubectl' | 'kubeconfig'>,
  { binary, source, jobSet, signal }: TrainerOptions,
): Promise<Trainer> {
  if (!existsSync(binary)) throw new SetupError(`There is no Trainer controller at ${binary}`);
  const name = 'trainer';
  const scope = new ProcessScope();
  try {
    await installCrds(cluster, trainerCrds(source), { serverSide: true });
    await startJobSet(
      { ...cluster, directory: scope.directory, spawn: (each, command) => scope.start(each, command) },
      {
        ...jobSet,
        webhookPort: await freePort(),
        args: [`--kube-api-qps=${UNTHROTTLED}`, `--kube-api-burst=${UNTHROTTLED}`],
      },
    );

    const port = await freePort();
    const [metrics, probes] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
    // No setting names the certificate's folder. It is this one in TMPDIR.
    const authority = await writeServingCertificate(name, scope.path('k8s-webhook-server/serving-certs'));
    const configuration = scope.write('trainer.json', {
      apiVersion: 'config.trainer.kubeflow.org/v1alpha1',
      kind: 'Configuration',
      leaderElection: { leaderElect: false },
      certManagement: { enable: false },
      webhook: { host: '127.0.0.1', port },
      metrics: { bindAddress: metrics, secureServing: false },
      health: { healthProbeBindAddress: probes },
      controller: { groupKindConcurrency: { 'TrainJob.trainer.kubeflow.org': 5 } },
      clientConnection: { qps: UNTHROTTLED, burst: UNTHROTTLED },
    });
    const daemon = scope.start(
      name,
      [binary, `--kubeconfig=${cluster.kubeconfig}`, `--config=${configuration}`],
      { TMPDIR: scope.directory },
    );
    await scope.waitFor(name, async () => /Starting workers.*"trainjob/.test(daemon.log()), signal);
    const trainer = await superviseOperator(scope, daemon, {
      name,
      metrics,
      probes,
      waitForReady: true,
      signal,
    });
    await registerWebhooks(cluster, {
      name,
      manifests: readManifest(source, 'webhook/manifests.yaml'),
      port,
      authority,
      objectSelectorFor: (path) => (path.endsWith('runtime') ? VALIDATED : undefined),
    });
    return { ...trainer, jobSetPid: scope.pidOf('jobset') ?? NaN };
  } catch (error) {
    await scope.close();
    throw error;
  }
}
