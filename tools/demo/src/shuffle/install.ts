import { connect, type KubeClient } from '@muster/kube-client';
import { type Cluster, installCrds, SetupError, startOperator, startWebhook } from '@muster/local-cluster';
import type { Run } from '../target/target.ts';
import { say } from '../terminal.ts';

export interface Installation {
  readonly client: KubeClient;
  /** Aborts when the run does, or with an error if the operator or the webhook exits. */
  readonly signal: AbortSignal;
}

/** Makes a cluster that we started ready for a shuffle service. */
export async function install(cluster: Cluster, { signal, defer }: Run): Promise<Installation> {
  say('Installing the CRDs, and starting the webhook and the operator');
  await installCrds(cluster);
  const webhook = await startWebhook(cluster, { signal });
  defer(() => webhook.kill());
  const operator = await startOperator(cluster, { app: 'rss-operator', signal });
  defer(() => operator.kill());
  const client = connect({ kubeconfig: cluster.kubeconfig });
  defer(() => client.close());

  const stopped = new AbortController();
  for (const [name, { exited, logs }] of Object.entries({ webhook, operator })) {
    void exited.then(() =>
      stopped.abort(new SetupError(`The ${name} has stopped: ${logs().trim().split('\n').at(-1)}`)),
    );
  }
  return { client, signal: AbortSignal.any([signal, stopped.signal]) };
}
