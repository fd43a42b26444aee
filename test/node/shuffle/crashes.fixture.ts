import { expect } from '@jest/globals';
import type { Drain } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import type { Operator } from '@muster/local-cluster';
import { expectNoCasualty, occupy } from './busy-server.fixture.ts';
import { HOLD_POD, HOLD_RECORD } from './holds.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import type { Removal } from './removals.fixture.ts';
import { Service } from './service.fixture.ts';
import type { Stage } from './stage.fixture.ts';

/** Without election, so that a successor need not wait for the Lease to run out. */
export function startOwnOperator(stage: Stage, namespace: string): Promise<Operator> {
  return stage.startOperator(`--namespace=${namespace}`, '--leader-election=false');
}

/** Sees a removal through with an operator of its own, which gets SIGKILL in each step of the busy server's drain. */
export async function survivesCrashes(stage: Stage, removal: Removal): Promise<void> {
  const { namespace, steps } = removal;
  const name = serverName(removal.busy);
  let operator = await startOwnOperator(stage, namespace);
  await removal.prepare?.(stage);
  const service = await Service.start(stage, namespace, removal.shape);
  const busy = await occupy(service, removal.busy);
  const { uid } = service.server(removal.busy).metadata;

  const holdAt = (step: Drain['step'] | undefined) => {
    const pattern = step ? `"uid":"${uid}"[^}]*"step":"${step}"` : null;
    return service.patch({ metadata: { annotations: { [HOLD_RECORD]: pattern } } });
  };
  const holdPod = (value: 'true' | null) =>
    stage.client.patch(
      Pods,
      { namespace, name },
      { type: 'merge', body: { metadata: { labels: { [HOLD_POD]: value } } } },
    );

  async function crashInEachStep(): Promise<void> {
    for (const [index, step] of steps.entries()) {
      const isThere = async () => expect(await service.recordOf(removal.busy)).toMatchObject({ uid, step });
      await service.until(isThere);
      await operator.kill();
      await isThere();

      await holdAt(steps[index + 1]);
      // An evictor needs no operator to take a drained server, so the pod may have gone.
      if (step === 'Drained')
        await holdPod(null).catch((error: unknown) => expect(error).toMatchObject({ status: 404 }));
      operator = await startOwnOperator(stage, namespace);
      if (step === 'Emptying') {
        await busy.isWaitedFor(removal);
        await holdPod('true');
        await busy.release();
      }
    }
    await removal.isComplete(service);
  }

  await holdAt(steps[0]);
  await Promise.all([removal.ask(service), crashInEachStep()]);
  expectNoCasualty(service);
  await operator.kill();
}
