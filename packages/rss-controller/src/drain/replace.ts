import type { Drain } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { Server } from '../server-source.ts';
import { hasRegistered, type Quorum } from './quorum.ts';

// The second half of a drain, once the server is going: Replacing, Readmitting.

/** What a drain whose pod is going still waits for, if anything. `pod` is whichever has the name now. */
export function awaitReplacement(
  drain: Drain,
  pod: Server | undefined,
  isReplaced: boolean,
  quorum: Quorum,
): string | undefined {
  if (pod?.metadata.uid === drain.uid) return 'the old pod to stop';
  if (!isReplaced) return undefined;
  if (!pod || isTerminating(pod)) return 'the StatefulSet to create its replacement';
  if (pod.trouble) return `its replacement, which ${pod.trouble}`;
  if (!pod.mayHoldData) return 'its replacement to start';
  if ('silence' in quorum) return quorum.silence;
  if (quorum.voices.length === 0) return 'a coordinator for its replacement to register with';
  const unaware = quorum.voices.find((voice) => !hasRegistered(voice, pod));
  return unaware && `its replacement to register with coordinator ${unaware.name}`;
}

/** The exclude file that these drains call for. */
export function exclusionsOf(drains: readonly Drain[]): string[] {
  return [...new Set(drains.flatMap(({ step, ids }) => (step === 'Readmitting' ? [] : ids)))].sort();
}

/** What to wait for until every coordinator has loaded exactly these lines, if anything. */
export function awaitSettled(
  wanted: readonly string[],
  file: readonly string[] | undefined,
  quorum: Quorum,
): string | undefined {
  if (file?.length !== wanted.length || !wanted.every((id) => file.includes(id)))
    return 'the exclude file to be written';
  if ('silence' in quorum) return quorum.silence;
  const behind = quorum.voices.find(({ loaded }) => loaded !== wanted.length);
  return behind && `coordinator ${behind.name} to load the exclude file`;
}
