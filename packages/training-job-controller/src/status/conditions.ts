import type { JobCondition, JobConditionType, JobStatus } from '@muster/crd-schema';

export function trueCondition(status: JobStatus, type: JobConditionType): JobCondition | undefined {
  return status.conditions?.find((each) => each.type === type && each.status === 'True');
}

export function endingOf(status: JobStatus): JobCondition | undefined {
  return trueCondition(status, 'Succeeded') ?? trueCondition(status, 'Failed');
}

/** From the most telling to the least. */
const STATES: readonly JobConditionType[] = [
  'Succeeded',
  'Failed',
  'Suspended',
  'Restarting',
  'Running',
  'Created',
];

/** A job's conditions, changed by methods that each return new ones. */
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

  /** The reason is the kind followed by `why`. With the same status and reason as before, not even the message changes. */
  set(
    type: JobConditionType,
    message: string,
    status: 'True' | 'False' = 'True',
    why: string = type,
  ): Conditions {
    const reason = this.#kind + why;
    const old = this.get(type);
    if (old?.status === status && old.reason === reason) return this;
    const lastTransitionTime = (old?.status === status && old.lastTransitionTime) || this.#now;
    const added = { type, status, reason, message, lastUpdateTime: this.#now, lastTransitionTime };
    return this.#with([...this.without(type).#list, added]);
  }

  without(...types: readonly JobConditionType[]): Conditions {
    return this.#with(this.#list.filter(({ type }) => !types.includes(type)));
  }

  /** Turns Running and Restarting False where they stand, keeping their reasons and times. */
  halted(): Conditions {
    return this.#with(
      this.#list.map((each) =>
        each.type === 'Running' || each.type === 'Restarting' ? { ...each, status: 'False' } : each,
      ),
    );
  }

  /** `kubectl get` and the Python SDK show the last entry as the job's state, so that one must be true. */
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
