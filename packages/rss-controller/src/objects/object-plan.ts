import { type ChildPlan, combine } from '@muster/controller-runtime';

/** Something that only a person can correct. It appears in the status and as a Warning event. */
export interface Problem {
  /** In CamelCase. */
  readonly reason: string;
  /** Says what is wrong and how to correct it. */
  readonly message: string;
}

/** A plan for some children, with the problems to show in the status. */
export interface ObjectPlan extends ChildPlan {
  readonly problems?: readonly Problem[];
}

export function combineObjectPlans(
  ...parts: readonly ObjectPlan[]
): Required<ChildPlan> & { problems: Problem[] } {
  return { ...combine(...parts), problems: parts.flatMap((part) => part.problems ?? []) };
}
