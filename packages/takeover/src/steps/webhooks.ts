import { DIGEST_ANNOTATION } from '@muster/admission-webhook';
import { ApiError } from '@muster/kube-client';
import type { Group } from '../installation/groups.ts';
import type { Webhook } from '../installation/muster.ts';
import { pointsTo, type Registration, REGISTRATIONS, serves } from '../installation/registration.ts';
import type { State } from '../state.ts';
import { listWorkloads, type Workload } from '../workloads.ts';
import { type StepContext, waitUntil } from './step.ts';

/**
 * Once the Go operator's pods are gone, its webhook configuration would make the API server refuse every write to a
 * job.
 */
export async function removeTrainingRegistration(
  { client }: StepContext,
  webhooks: readonly Webhook[],
): Promise<void> {
  for (const { resource, name } of REGISTRATIONS.filter(({ group }) => group === 'training')) {
    const live = await client.get(resource, { name });
    if (live && !pointsTo(live, webhooks))
      await client.delete(resource, { name }, { uid: live.metadata.uid });
  }
}

export function waitUntilRegistered(context: StepContext, webhooks: readonly Webhook[]): Promise<void> {
  const expected = REGISTRATIONS.filter(({ group }) => webhooks.some((each) => serves(each, group)));
  return waitUntil(context, async () => {
    for (const { resource, name } of expected) {
      if (!pointsTo(await context.client.get(resource, { name }), webhooks))
        return `${resource.kind} ${name} to point to Muster`;
    }
    return undefined;
  });
}

/** Restores each configuration in one write, so that a shuffle server is never without a webhook that fails closed. */
export async function restoreRegistrations(
  context: StepContext,
  registrations: readonly Registration[],
  saved: State['configurations'],
): Promise<void> {
  const { client } = context;
  for (const { key, group, resource, name } of registrations) {
    const [live, original] = [await client.get(resource, { name }), saved[key]];
    const isMusters = live?.metadata.annotations?.[DIGEST_ANNOTATION] !== undefined;
    if (!original) {
      const isGuarding = group === 'shuffle' && (await listWorkloads(client, [group])).length > 0;
      if (isMusters && !isGuarding) await client.delete(resource, { name }, { uid: live.metadata.uid });
    } else if (!live) {
      await client.create(resource, { ...original, metadata: { ...original.metadata, name } });
    } else if (isMusters) {
      const { resourceVersion } = live.metadata;
      await client.replace(resource, {
        ...original,
        metadata: { ...original.metadata, name, resourceVersion },
      });
    }
  }
}

/**
 * Waits until the API server gets an answer from each group's webhook. It sends a dry-run create of a workload
 * that exists. That is always refused, but any refusal other than a failed webhook call shows that admission works.
 */
export async function waitForAdmission(context: StepContext, groups: readonly Group[]): Promise<void> {
  const workloads = await listWorkloads(context.client, groups);
  const samples = new Map(workloads.map((each) => [each.resource, each]));
  for (const sample of samples.values()) await waitUntil(context, () => tryAdmission(context, sample));
}

async function tryAdmission(
  { client }: StepContext,
  { resource, object }: Workload,
): Promise<string | undefined> {
  const { namespace = '', name } = object.metadata;
  try {
    await client.submit(resource, { ...object, metadata: { namespace, name } }, { dryRun: true });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status >= 500 && error.message.includes('failed calling webhook'))
      return `the webhook for ${resource.kind} to answer (${error.message})`;
  }
  return undefined;
}
