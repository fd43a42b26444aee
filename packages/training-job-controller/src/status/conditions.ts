import type { JobCondition, JobConditionType, JobStatus } from '@muster/crd-schema';

export function trueCondition(status: JobStatus, type: JobConditionType): JobCondition | undefined {
  return status.conditions?.find((each) => each.type === type && each.status === 'True');
}

/** Succeeded or Failed, if either is true. A job that has one is finished, and its conditions never change again. */
export function finalConditionOf(status: JobStatus): JobCondition | undefined {
  return trueCondition(status, 'Succeeded') ?? trueCondition(status, 'Failed');
}

/** The first of these that is true is the job's state. */
const STATES: readonly JobConditionType[] = [
  'Succeeded',
  'Failed',
  'Suspended',
  'Restarting',
  'Running',
  'Created',
];

/** A job's conditions. It is immutable: each method that makes a change returns a new instance. */
export class Conditions {
  readonly #list: readonly JobCondition[];
  readonly #kind: string;
  readonly #now: string;

  constructor(list: readonly JobCondition[], kind: string, now: string) {
    this.#list = list;
    this.#kind = kind;
    this.#now = now;
  }

  get(type: JobConditionType): JobCondition | undefined {
    return this.#list.find((each) => each.type === type);
  }

  isTrue(type: JobConditionType): boolean {
    return this.get(type)?.status === 'True';
  }

  /**
   * Sets a condition, whose reason is the kind followed by `why`. If it already has that status and reason, it is left
   * as it is, message included.
   */
  set(
    type: JobConditionType,
    message: string,
    status: 'True' | 'False' = 'True',
    why: string = type,
  ): Conditions {
    return this.setWithReason(type, message, status, this.#kind + why);
  }

  /** Like `set`, but with the whole reason. */
  setWithReason(
    type: JobConditionType,
    message: string,
    status: 'True' | 'False',
    reason: string,
  ): Conditions {
    const old = this.get(type);
    if (old?.status === status && old.reason === reason) return this;
    const lastTransitionTime = (old?.status === status && old.lastTransitionTime) || this.#now;
    const added = { type, status, reason, message, lastUpdateTime: this.#now, lastTransitionTime };
    return this.#with([...this.without(type).#list, added]);
  }

  without(...types: readonly JobConditionType[]): Conditions {
    return this.#with(this.#list.filter(({ type }) => !types.includes(type)));
  }

  /** Sets Running and Restarting to False. Their reasons, times and places in the list stay as they are. */
  halted(): Conditions {
    return this.#with(
      this.#list.map((each) =>
        each.type === 'Running' || each.type === 'Restarting' ? { ...each, status: 'False' } : each,
      ),
    );
  }

  /** `kubectl get` and the Python SDK show the last entry as the job's state, so the state's condition is moved there. */
  toList(): JobCondition[] {
    const state = STATES.find((type) => this.isTrue(type));
    return [
      ...this.#list.filter(({ type }) => type !== state),
      ...this.#list.filter(({ type }) => type === state),
    ];
  }

  #with(list: readonly JobCondition[]): Conditions {
    return new Conditions(list, this.#kind, this.#now);
  }
}
