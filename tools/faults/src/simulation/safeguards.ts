import { type Action, type Controller, targetOf, WorkQueue } from '@muster/controller-runtime';
import {
  RECORD_ANNOTATION,
  type RuntimeObject,
  TrainingRuntime,
  type TrainJobStatus,
} from '@muster/crd-schema';
import { Expectations } from '@muster/expectations';
import type { KubeClient } from '@muster/kube-client';

/** Disables one safeguard without changing the product's code, to show that the simulation notices its absence. */
export interface SafeguardRemoval {
  /** Called once. It may make this process unfit for any other use. */
  prepare?(): void;
  alterClient?(client: KubeClient): KubeClient;
  alterController?(controller: Controller): Controller;
}

/** Has the planner of TrainJobs read another runtime in each snapshot. `live` is the stored one. */
function withSnapshots(
  change: (snapshot: RuntimeObject, live: RuntimeObject | undefined) => RuntimeObject,
): SafeguardRemoval {
  type Checked = { readonly runtime?: RuntimeObject } | undefined;
  return {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const runtimes = controller.watches.find(({ resource }) => resource.kind === TrainingRuntime.kind);
        const find: typeof observed.find = (source, name) => {
          const found = observed.find(source, name);
          const snapshot = (found as { snapshot?: Checked } | undefined)?.snapshot;
          if (!found || !runtimes || !snapshot?.runtime) return found;
          const live = observed.find(runtimes, snapshot.runtime.metadata?.name ?? '') as Checked;
          return { ...found, snapshot: { ...snapshot, runtime: change(snapshot.runtime, live?.runtime) } };
        };
        return controller.plan(owner, Object.assign({ ...observed }, { find }), now);
      },
    }),
  };
}

/** Changes each record just before it is stored. */
function withRecords(change: (record: Record<string, unknown>) => object): SafeguardRemoval {
  return {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const plan = controller.plan(owner, observed, now);
        const text = plan.patch?.value.metadata?.annotations?.[RECORD_ANNOTATION];
        if (!plan.patch || !text) return plan;
        const annotations = { [RECORD_ANNOTATION]: JSON.stringify(change(JSON.parse(text))) };
        return { ...plan, patch: { ...plan.patch, value: { metadata: { annotations } } } };
      },
    }),
  };
}

export const SAFEGUARDS = {
  'uid-precondition': {
    alterClient: (client) => ({
      ...client,
      delete: (resource, ref, { uid, ...options } = {}) => client.delete(resource, ref, options),
    }),
  },

  'expectations-gate': {
    prepare() {
      Expectations.prototype.check = () => ({ met: true });
    },
  },

  // The same record is written in the same reconcile, but after the deletions.
  'record-before-delete': {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const plan = controller.plan(owner, observed, now);
        const { patch, status, actions = [], ...rest } = plan;
        if (!patch || !actions.some(({ verb }) => verb === 'delete')) return plan;
        const { resource } = controller.owners;
        const late: Action = {
          verb: 'patch',
          resource,
          target: targetOf(owner),
          type: 'merge',
          body: patch.value,
        };
        return { ...rest, actions: [...actions, late] };
      },
    }),
  },

  // The queue retries at once, and no patch is recognised as a repeat of one that was undone.
  'back-off': {
    prepare() {
      WorkQueue.prototype.retry = function (key) {
        this.addAfter(key, 5);
      };
    },
    alterController(controller) {
      let plans = 0;
      return {
        ...controller,
        plan(owner, observed, now) {
          const { actions = [], ...plan } = controller.plan(owner, observed, now);
          const intent = ++plans;
          return {
            ...plan,
            actions: actions.map((each) => (each.verb === 'patch' ? { ...each, intent } : each)),
          };
        },
      };
    },
  },

  // The planner is not told what the runtime waits for, and so cannot put that into the status.
  'named-waits': {
    alterController: (controller) => ({
      ...controller,
      plan: (owner, observed, now) =>
        controller.plan(owner, Object.assign({ ...observed }, { waits: [] }), now),
    }),
  },

  // The operator takes every wrapper to have stopped its attempt, whatever its log says.
  barrier: {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const value = { get: () => ({ event: 'Stopped' }) };
        const pollResult: typeof observed.reading = (source, key) =>
          key.startsWith('stop/') ? ({ value, startedAt: now } as never) : observed.reading(source, key);
        return controller.plan(owner, Object.assign({ ...observed }, { pollResult }), now);
      },
    }),
  },

  // A shuffle server that reports no expiry is taken to run with the one in its ConfigMap, or else with the default.
  'recorded-expiry': {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const reading: typeof observed.reading = (source, key) => {
          const result = observed.reading(source, key);
          const value = result?.value;
          if (!result || typeof value !== 'object' || !value || !('configuredExpiryMs' in value))
            return result;
          return { ...result, value: { ...value, expiryMs: value.configuredExpiryMs ?? 60_000 } };
        };
        return controller.plan(owner, Object.assign({ ...observed }, { reading, pollResult: reading }), now);
      },
    }),
  },

  dependencies: withSnapshots((snapshot) =>
    JSON.parse(JSON.stringify(snapshot, (key, value: unknown) => (key === 'dependsOn' ? undefined : value))),
  ),

  snapshot: withSnapshots((snapshot, live) => live ?? snapshot),

  'kept-initializers': withRecords((record) =>
    record.restarting ? { ...record, succeeded: undefined } : record,
  ),

  'failed-pod-counts': withRecords(({ failedPods, ...record }) => record),

  // A suspended TrainJob's status says at once that nothing is active.
  'active-until-stopped': {
    alterController: (controller) => ({
      ...controller,
      plan(owner, observed, now) {
        const plan = controller.plan(owner, observed, now);
        const value = plan.status?.value as TrainJobStatus | undefined;
        if (!value?.conditions?.some(({ reason }) => reason === 'Suspended')) return plan;
        const jobsStatus = value.jobsStatus?.map((each) => ({ ...each, active: 0 }));
        return { ...plan, status: { ...plan.status, value: { ...value, jobsStatus } } };
      },
    }),
  },
} as const satisfies Record<string, SafeguardRemoval>;
