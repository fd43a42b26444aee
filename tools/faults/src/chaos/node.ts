import { sleep } from '@muster/controller-runtime';
import { FakeKubelet } from '@muster/fake-kubelet';
import { NODE, type TestEnv } from '../env/env.ts';
import { ignoreFailure } from '../env/requests.ts';

const HEARTBEAT_MS = 5000;

/** Registers the Node and keeps it Ready, because kube-controller-manager evicts the pods of a silent Node. */
export async function registerNode({ client, clock }: TestEnv): Promise<void> {
  const kubelet = new FakeKubelet(client, { nodeName: NODE });
  await kubelet.heartbeat();
  void (async () => {
    for (;;) {
      await sleep(clock, HEARTBEAT_MS);
      await ignoreFailure(kubelet.heartbeat());
    }
  })();
}
