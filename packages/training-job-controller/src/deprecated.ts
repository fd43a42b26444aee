import type { JobSpec } from '@muster/crd-schema';
import { type CachedChildResource, childResourceSource } from './child-resources/source.ts';
import type {
  ChildResource,
  ChildResourceContext,
  UpstreamCompat,
  WantedChildResource,
} from './framework.ts';
import { memoizePerJob } from './memoize.ts';
import type { ReplicaPhase, ReplicaState, ReplicaStates } from './pods/replica-states.ts';

/** @deprecated Use `CachedChildResource`. */
export type CachedCompanion = CachedChildResource;
/** @deprecated Use `ChildResource`. */
export type Companion<Spec extends JobSpec = JobSpec, Type extends string = string> = ChildResource<
  Spec,
  Type
>;
/** @deprecated Use `ChildResourceContext`. */
export type CompanionContext = ChildResourceContext;
/** @deprecated Use `WantedChildResource`. */
export type WantedCompanion = WantedChildResource;
/** @deprecated Use `childResourceSource`. */
export const companionSource: typeof childResourceSource = childResourceSource;
/** @deprecated Use `UpstreamCompat`. */
export type Habits = UpstreamCompat;
/** @deprecated Use `memoizePerJob`. */
export const perJob: typeof memoizePerJob = memoizePerJob;
/** @deprecated Use `ReplicaStates`. */
export type Census = ReplicaStates;
/** @deprecated Use `ReplicaState`. */
export type Member = ReplicaState;
/** @deprecated Use `ReplicaPhase`. */
export type MemberState = ReplicaPhase;
