import * as z from 'zod';
import { count, longCount, openEnum, time } from '../schema/scalars.ts';

export type ShufflePhase = 'Pending' | 'Running' | 'Upgrading' | 'Terminating' | 'Failed';

const condition = z.object({
  type: z.string().describe('Ready or Progressing.'),
  status: openEnum<'True' | 'False' | 'Unknown'>().describe('True, False or Unknown.'),
  reason: z.string().describe('The cause in one word, for programs.'),
  message: z.string().describe('The cause in a sentence, for people.'),
  lastTransitionTime: time().describe('When its status last changed.'),
  observedGeneration: longCount().describe('The generation that this condition describes.').optional(),
});
export type ShuffleCondition = z.infer<typeof condition>;

const holder = z.object({
  id: z.string().describe("The application's id in Uniffle."),
  user: z.string().describe('Who submitted it, if a coordinator says.').optional(),
  startedAt: time().describe('When it started, if that is known.').optional(),
});
export type DrainHolder = z.infer<typeof holder>;

const drain = z.object({
  pod: z.string().describe("The server's pod."),
  cause: z.string().describe('Why the shuffle server is being drained.'),
  step: z.string().describe('How far the drain has come.'),
  since: time().describe('When the drain began.'),
  waitingFor: z.string().describe('What has to happen next.'),
  serverIds: z.array(z.string()).describe('The ids by which the server is excluded.').optional(),
  applications: count().describe('Applications that it last reported. Absent while unknown.').optional(),
  holders: z
    .array(holder)
    .describe('Up to five of those applications, the oldest first. Uniffle names them from release 0.9.')
    .optional(),
});
export type DrainStatus = z.infer<typeof drain>;

const upgrade = z.object({
  type: z.string().describe('Its strategy.'),
  total: count().describe('How many shuffle servers it covers.'),
  done: count().describe('How many of them no longer need to be replaced.'),
});
export type UpgradeStatus = z.infer<typeof upgrade>;

export type PendingChange = 'Template' | 'Replicas' | 'OutdatedServers' | 'ServerConf';

const pods = z.object({
  wanted: count().describe('How many there should be.'),
  ready: count().describe('How many are ready.'),
});

export const shuffleStatus = z
  .object({
    reason: z.string().describe('What is wrong, or what is being waited for.'),
    targetKeys: z
      .array(z.string())
      .describe('Shuffle servers that are to be deleted, as revision/pod/address:port.'),
    deletedKeys: z.array(z.string()).describe('Those of them that have been deleted.'),
    observedGeneration: longCount().describe('The generation that this status describes.'),
    conditions: z
      .array(condition)
      .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
      .describe('Whether the RemoteShuffleService is ready, and whether it is changing.'),
    coordinators: pods.describe('Counts of coordinators.'),
    servers: pods
      .extend({ updated: count().describe('How many have the latest template.') })
      .describe('Counts of servers.'),
    drains: z.array(drain).describe('Servers that are being drained.'),
    upgrade: upgrade.describe('The upgrade that is replacing shuffle servers.'),
    pendingChange: openEnum<PendingChange>().describe(
      'A change that reaches the shuffle servers only with another sync: Template, Replicas, OutdatedServers or ServerConf.',
    ),
  })
  .partial()
  .extend({ phase: openEnum<ShufflePhase>().describe('Pending, Running, Upgrading, Terminating or Failed.') })
  .describe('The state of the RemoteShuffleService. Its controller writes this.');
export type ShuffleStatus = z.infer<typeof shuffleStatus>;
