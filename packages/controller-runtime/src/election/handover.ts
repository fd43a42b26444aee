import type { Lease } from '@muster/kubernetes-api/coordination/v1';

/** For each cache, the resource version up to which it must have read to know all that the last leader knew. */
export type Handover = Readonly<Record<string, string>>;

const ANNOTATION = 'muster/handover';

/** Stamped with the time of the release, since other programs that hold the Lease keep its annotations. */
export function handoverAnnotation(versions: Handover, releasedAt: string): Record<string, string> {
  return { [ANNOTATION]: JSON.stringify({ releasedAt, versions }) };
}

/** What was left by the very release that this Lease shows, if anything. */
export function handoverIn({ metadata, spec }: Lease): Handover | undefined {
  try {
    const { releasedAt, versions } = JSON.parse(metadata?.annotations?.[ANNOTATION] ?? '') as {
      releasedAt: unknown;
      versions: Handover;
    };
    const isSound = Object.values(versions).every((each) => typeof each === 'string' && /^\d+$/.test(each));
    return isSound && !spec?.holderIdentity && releasedAt === spec?.renewTime ? versions : undefined;
  } catch {
    return undefined;
  }
}
