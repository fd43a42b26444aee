import type { Controller } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { SERVER_LABEL, ServerAnnotation } from '@muster/crd-schema';
import { exitedStatus, runningStatus } from '@muster/fake-kubelet';
import { defineResource, type KubeObject, Pods } from '@muster/kube-client';
import type { Sample } from './released.fixture.ts';

export const resourceOf = ({ apiVersion = '', kind = '' }: KubeObject) =>
  defineResource(apiVersion, kind, `${kind.toLowerCase()}s`);

/** A sandbox that holds a sample, as an operator that has just started would find it. */
export function sandboxOf({ owner, children, now }: Sample, controllers: readonly Controller[]): Sandbox {
  const controller = controllers.find(({ owners }) => owners.resource.kind === owner.kind);
  if (!controller) throw new Error(`No controller runs the kind ${owner.kind}`);
  const sandbox = new Sandbox(controller, { namespace: owner.metadata.namespace, now });
  for (const object of [owner, ...children]) sandbox.put(resourceOf(object), object);
  return sandbox;
}

/** Plays the kubelet, until every pod that the controller wants is running. */
export function runPods(sandbox: Sandbox): void {
  for (let round = 0; round < 3; round++) {
    sandbox.settle();
    sandbox.advance(60_000);
    for (const pod of sandbox.list(Pods)) {
      if (pod.metadata.deletionTimestamp) sandbox.remove(Pods, pod.metadata);
      else if (pod.status?.phase === 'Pending')
        sandbox.put(Pods, { ...pod, status: runningStatus(pod, { at: sandbox.now }) });
    }
  }
  sandbox.settle();
}

/** Gives the controller something to record: a training pod is killed, or a shuffle server is let go by force. */
export function disturb(sandbox: Sandbox): void {
  const running = sandbox
    .list(Pods)
    .filter(({ metadata, status }) => status?.phase === 'Running' && !metadata.deletionTimestamp);
  const pod = running.find(({ metadata }) => metadata.labels?.[SERVER_LABEL]) ?? running.at(-1);
  if (!pod) return;
  const annotations = { [ServerAnnotation.drain]: 'true', [ServerAnnotation.forceDelete]: 'true' };
  if (pod.metadata.labels?.[SERVER_LABEL]) sandbox.edit(Pods, pod.metadata, { metadata: { annotations } });
  else sandbox.put(Pods, { ...pod, status: exitedStatus(pod, 137, { at: sandbox.now }) });
  sandbox.settle();
}
