import { type Action, type Controller, targetOf } from '@muster/controller-runtime';
import { Expectations } from '@muster/expectations';
import type { KubeClient } from '@muster/kube-client';

/** Disables one safeguard without changing the product's code, to show that the simulation notices its absence. */
export interface SafeguardRemoval {
  /** Called once. It may make this process unfit for any other use. */
  prepare?(): void;
  alterClient?(client: KubeClient): KubeClient;
  alterController?(controller: Controller): Controller;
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
} as const satisfies Record<string, SafeguardRemoval>;
