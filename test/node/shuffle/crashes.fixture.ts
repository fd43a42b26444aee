import { expect } from '@jest/globals';
import type { Drain } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { expectNoDataLoss, makeBusy } from './busy-server.fixture.ts';
import { HOLD_POD, HOLD_RECORD } from './holds.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import type { Removal } from './removals.fixture.ts';
import { TestService } from './service.fixture.ts';
import type { ShuffleTestEnv } from './env.fixture.ts';

/** Runs a removal to its end with an operator of its own, which gets SIGKILL in each step of the busy server's drain. */
export async function survivesCrashes(env: ShuffleTestEnv, removal: Removal): Promise<void> {
  const { steps } = removal;
  const namespace = env.namespaceOf(removal.id);
  const name = serverName(removal.busy);
  let operator = await env.startOperator(namespace);
  await removal.prepare?.(env);
  const service = await TestService.start(env, removal.id, removal.options);
  const busy = await makeBusy(service, removal.busy);
  const { uid } = service.server(removal.busy).metadata;

  const holdAt = (step: Drain['step'] | undefined) => {
    const pattern = step ? `"uid":"${uid}"[^}]*"step":"${step}"` : null;
    return service.patch({ metadata: { annotations: { [HOLD_RECORD]: pattern } } });
  };
  const patchPod = (metadata: object) =>
    env.client.patch(Pods, { namespace, name }, { type: 'merge', body: { metadata } });
  const holdPod = (value: 'true' | null) => patchPod({ labels: { [HOLD_POD]: value } });
  // A surplus server gets no replacement, so its drain is in Replacing only while its pod terminates. The StatefulSet
  // controller can delete that pod before a new operator has started, so a finalizer keeps it until the step is seen.
  const needsFinalizer = removal.cause === 'ScaleIn';

  async function crashInEachStep(): Promise<void> {
    for (const [index, step] of steps.entries()) {
      const expectStep = async () =>
        expect(await service.recordOf(removal.busy)).toMatchObject({ uid, step });
      await service.until(`the drain to be recorded in ${step}`, expectStep);
      await operator.kill();
      await expectStep();

      await holdAt(steps[index + 1]);
      // `kubectl drain` can evict a drained server without the operator, so the pod may be gone.
      if (step === 'Drained')
        await holdPod(null).catch((error: unknown) => expect(error).toMatchObject({ status: 404 }));
      if (step === 'Replacing' && needsFinalizer) await patchPod({ finalizers: null });
      operator = await env.startOperator(namespace);
      if (step === 'Emptying') {
        await busy.expectDrainToWait(removal);
        await holdPod('true');
        if (needsFinalizer) await patchPod({ finalizers: ['example.com/hold'] });
        await busy.finishLastApplication();
      }
    }
    await removal.expectComplete(service);
  }

  await holdAt(steps[0]);
  await Promise.all([removal.request(service), crashInEachStep()]);
  expectNoDataLoss(service);
  await operator.kill();
}
