import type { Lease } from '@muster/kubernetes-api/coordination/v1';

/** For each cache, the resource version up to which it must have read to know all that the last leader knew. */
export type Handover = Readonly<Record<string, string>>;

const ANNOTATION = 'muster/handover';

/** A Go operator that takes the Lease keeps its annotations, so this has the time of the release, which shows when it is stale. */
export function handoverAnnotation(versions: Handover, releasedAt: string): Record<string, string> {
  return { [ANNOTATION]: JSON.stringify({ releasedAt, versions }) };
}

/** The handover on a released Lease, unless an earlier release left it. */
export function handoverIn({ metadata, spec }: Lease): Handover | undefined {
  try {
    const { releasedAt, versions } = JSON.parse(metadata?.annotations?.[ANNOTATION] ?? '') as {
      releasedAt: unknown;
      versions: Handover;
    };
    const isValid = Object.values(versions).every((each) => typeof each === 'string' && /^\d+$/.test(each));
    return isValid && !spec?.holderIdentity && releasedAt === spec?.renewTime ? versions : undefined;
  } catch {
    return undefined;
  }
}
