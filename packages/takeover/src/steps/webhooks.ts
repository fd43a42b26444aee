import { DIGEST_ANNOTATION } from '@muster/admission-webhook';
import { ApiError } from '@muster/kube-client';
import type { Webhook } from '../installation/muster.ts';
import { leadsTo, type Registration, REGISTRATIONS, serves } from '../installation/registration.ts';
import type { State } from '../state.ts';
import { type Group, listWorkloads, type Workload } from '../workloads.ts';
import { type Run, until } from './run.ts';

/** With its pods gone, the Go operator's configuration would refuse every write to a job. */
export async function removeTrainingRegistration(
  { client }: Run,
  webhooks: readonly Webhook[],
): Promise<void> {
  for (const { resource, name } of REGISTRATIONS.filter(({ group }) => group === 'training')) {
    const live = await client.get(resource, { name });
    if (live && !leadsTo(live, webhooks)) await client.delete(resource, { name }, { uid: live.metadata.uid });
  }
}

export function untilRegistered(run: Run, webhooks: readonly Webhook[]): Promise<void> {
  const expected = REGISTRATIONS.filter(({ group }) => webhooks.some((each) => serves(each, group)));
  return until(run, async () => {
    for (const { resource, name } of expected) {
      if (!leadsTo(await run.client.get(resource, { name }), webhooks))
        return `${resource.kind} ${name} to lead to Muster`;
    }
    return undefined;
  });
}

/** Each in one write, so that a shuffle server is never without a webhook that fails closed. */
export async function restoreRegistrations(
  run: Run,
  registrations: readonly Registration[],
  saved: State['configurations'],
): Promise<void> {
  const { client } = run;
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
 * Waits until the API server gets an answer from each group's webhook. It asks, as a dry run, to create a workload
 * that exists: any refusal but a failed call shows that admission works.
 */
export async function untilAnswering(run: Run, groups: readonly Group[]): Promise<void> {
  const workloads = await listWorkloads(run.client, groups);
  const samples = new Map(workloads.map((each) => [each.resource.kind, each]));
  for (const sample of samples.values()) await until(run, () => knock(run, sample));
}

async function knock({ client }: Run, { resource, object }: Workload): Promise<string | undefined> {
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
