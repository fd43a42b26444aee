import type { ShufflePolicy, ShuffleServiceSpec } from '@muster/crd-schema';
import type { Owner } from '@muster/labels';

/** A RemoteShuffleService's identity, spec and parsed annotations. */
export interface ShuffleOwner extends Owner {
  /** With its defaults. */
  readonly spec: ShuffleServiceSpec;
  readonly policy: ShufflePolicy;
}
