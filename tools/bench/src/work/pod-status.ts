import { FakeKubelet } from '@muster/fake-kubelet';
import type { KubeClient } from '@muster/kube-client';
import { BenchError } from '../bench-error.ts';
import { inParallel } from './in-parallel.ts';
import { NAMESPACE, SMALL_TEMPLATE } from './jobs.ts';

const EXIT_CODES = { Succeeded: 0, Killed: 137 };

/** Writes the status that a kubelet would. The pods are not read, since all have one container with the same name. */
export function setPodStatuses(
  client: KubeClient,
  names: readonly string[],
  state: 'Running' | keyof typeof EXIT_CODES,
  { signal, namespace = NAMESPACE }: { readonly signal: AbortSignal; readonly namespace?: string },
): Promise<void> {
  const kubelet = new FakeKubelet(client, { signal });
  return inParallel(names, async (name) => {
    const pod = { ...SMALL_TEMPLATE, metadata: { namespace, name } };
    const details = { at: Date.now() };
    const exists = await (state === 'Running'
      ? kubelet.run(pod, details)
      : kubelet.exit(pod, EXIT_CODES[state], details));
    if (!exists) throw new BenchError(`The pod ${name} does not exist`);
  });
}
