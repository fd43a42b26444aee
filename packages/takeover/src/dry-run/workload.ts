import {
  type Action,
  type Controller,
  type EventNote,
  type Plan,
  type Source,
  timestamp,
  type Tracked,
} from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';
import type { Write } from '../report.ts';
import { fieldsOf, patched } from './patch.ts';
import { Sandbox } from './sandbox.ts';
import type { Snapshot, Whole } from './snapshot.ts';

/** A write, and the object that it met. */
export interface Tried extends Write {
  readonly before?: Whole | undefined;
}

export interface Rehearsal {
  readonly writes: readonly Tried[];
  /** The owner after those writes. */
  readonly outcome: Whole;
  readonly isDeleted: boolean;
  /** What the last pass had to say. */
  readonly standing: readonly EventNote[];
}

export interface RehearsalOptions {
  readonly client: Pick<KubeClient, 'get'>;
  readonly snapshot: Snapshot;
  readonly controller: Controller;
  readonly now: number;
}

/** A timer this close fires before a takeover has ended. */
const HORIZON_MS = 60_000;
/** Enough for a pass for each of the most coordinators, or for each batch of the largest job. */
const MOST_PASSES = 200;

const nameIn = (action: Action): string =>
  action.verb === 'create' ? action.object.metadata.name : action.target.name;

/** Runs the real planner over one owner, pass after pass in memory, until it has nothing new to write. */
export async function rehearse(stored: Whole, options: RehearsalOptions): Promise<Rehearsal> {
  const { client, snapshot, controller } = options;
  const { kind } = controller.owners.resource;
  const sandbox = new Sandbox(client, snapshot, kind, stored);
  const writes = new Map<string, Tried>();
  const note = (write: Tried): void => {
    const key = [write.verb, write.kind, write.name, ...write.fields].join(' ');
    if (!writes.has(key)) writes.set(key, write);
  };
  let owner = stored;
  let { now } = options;
  let plan: Plan = {};
  let isDeleted = false;

  for (let pass = 0; pass < MOST_PASSES && !isDeleted; pass++) {
    const cached = controller.owners.trim(owner, undefined);
    await Promise.all(
      (controller.lookups?.(cached) ?? []).map((each) => sandbox.lookUp(each.source, each.name)),
    );
    plan = controller.plan(cached, sandbox, now);
    const actions = (plan.actions ?? []).map((action) => ({ action, source: sourceOf(controller, action) }));
    // The operator learns of a name's holder when its creation is refused, and then plans again.
    const creations = actions.filter(({ action }) => action.verb === 'create');
    const holders = await Promise.all(
      creations.map((each) => sandbox.lookUp(each.source, nameIn(each.action))),
    );
    if (holders.includes(true)) continue;

    const [known, was] = [writes.size, JSON.stringify(owner)];
    const { name } = owner.metadata;
    if (plan.patch) {
      note({ verb: 'patch', kind, name, fields: fieldsOf(plan.patch.value) });
      owner = patched(owner, plan.patch.value) as Whole;
    }
    if (plan.status) {
      note({ verb: 'patch', kind, name, fields: ['status'] });
      owner = Object.assign({}, owner, { status: plan.status.value });
    }
    for (const { action, source } of actions) {
      const fields = action.verb === 'patch' ? fieldsOf(action.body) : [];
      const before = sandbox.whole(source, nameIn(action));
      note({ verb: action.verb, kind: action.resource.kind, name: nameIn(action), fields, before });
      isDeleted ||= action.verb === 'delete' && source === controller.owners;
      sandbox.perform(source, action, timestamp(now));
    }
    if (writes.size > known || JSON.stringify(owner) !== was) continue;
    const { wakeAt = Infinity } = plan;
    if (!(wakeAt > now && wakeAt <= options.now + HORIZON_MS)) break;
    now = wakeAt;
  }
  return { writes: [...writes.values()], outcome: owner, isDeleted, standing: plan.standing ?? [] };
}

function sourceOf({ owners, watches }: Controller, { source, resource }: Action): Source<Tracked> {
  const found = source ?? [...watches, owners].find((each) => each.resource.kind === resource.kind);
  if (!found) throw new Error(`it writes a ${resource.kind}, which it does not watch`);
  return found;
}
