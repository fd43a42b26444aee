import { type Controller, type EventNote, timestamp } from '@muster/controller-runtime';
import type { KubeObject, Stored } from '@muster/kube-client';
import { merged } from '../json.ts';
import { Memory, RenderError } from './memory.ts';

const MOST_PASSES = 1000;
/** Time stands still, so no deadline passes and the output is the same on every run. */
const NOW = Date.UTC(2000, 0, 1);

export interface Settled {
  readonly objects: KubeObject[];
  /** What the controller would go on warning of. */
  readonly standing: readonly EventNote[];
}

/** Runs a planner on a new owner, beside `existing`, until it has nothing left to write. */
export function settle(
  controller: Controller,
  start: Stored<KubeObject>,
  existing: readonly KubeObject[],
): Settled {
  const memory = new Memory(existing, timestamp(NOW));
  let owner = { ...start, metadata: { ...start.metadata, creationTimestamp: timestamp(NOW) } };
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const plan = controller.plan(controller.owners.trim(owner, undefined), memory, NOW);
    const { patch, status, actions = [], standing = [] } = plan;
    if (!patch && !status && actions.length === 0) return { objects: memory.created, standing };
    if (patch) owner = merged(owner, patch.value) as typeof owner;
    if (status) owner = { ...owner, ...{ status: status.value } };
    for (const action of actions) memory.perform(action);
  }
  throw new RenderError(`the controller still has writes to make after ${MOST_PASSES} passes`);
}
