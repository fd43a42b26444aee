import { Leases } from '@muster/kube-client';
import { attempt, type Stage } from './stage.ts';

/** What can befall one write: whether it lands, and what the operator learns. */
export const SPOILS = {
  '409': { lands: false, answer: { status: 409, reason: 'Conflict' } },
  '429': { lands: false, answer: { status: 429, reason: 'TooManyRequests' } },
  '500': { lands: false, answer: { status: 500, reason: 'InternalError' } },
  '500 after landing': { lands: true, answer: { status: 500, reason: 'InternalError' } },
  'lost request': { lands: false, answer: 'none' },
  'lost reply': { lands: true, answer: 'none' },
  'crash before a write': { lands: false, answer: 'crash' },
  'crash after a write': { lands: true, answer: 'crash' },
} as const;

export type Spoil = keyof typeof SPOILS;

/** `410` forces a new list, which merges all that was missed. `rewound` sends the last events once more. */
export type WatchBreak = 'cut' | '410' | 'rewound';

export const REWOUND_EVENTS = 8;

/** One of an operator's replicas. Whenever its process ends, another is started. */
export interface Replica {
  readonly name: string;
  /** When it last wrote the Lease. */
  readonly ledAt: number;
  /** How many writes it has sent, other than of events and the Lease. */
  readonly writes: number;
  /** Lets `skip` such writes pass and spoils the next. */
  spoilWrite(spoil: Spoil, skip: number, onHit: () => void): void;
  /** Forgets the spoils that have met no write. */
  disarm(): void;
  /** From here on, each returns whether it met anything. */
  delayWatch(plural: string, ms: number): boolean;
  breakWatch(plural: string, how: WatchBreak): boolean;
  /** Its connections stay open and carry nothing. */
  stall(ms: number): boolean;
  freeze(ms: number): boolean;
  end(signal: 'SIGTERM' | 'SIGKILL'): boolean;
}

export interface Deployment {
  readonly replicas: readonly [Replica, ...Replica[]];
  readonly lease: { readonly namespace: string; readonly name: string };
  /** The resources that it watches. One may be named twice, to be hit twice as often. */
  readonly watched: readonly [string, ...string[]];
}

export const isLed = ({ replicas }: Deployment, now: number): boolean =>
  replicas.some(({ ledAt }) => now - ledAt < 5000);

export const FAULTS = {
  '409': 3,
  '429': 2,
  '500': 3,
  '500 after landing': 3,
  'lost request': 2,
  'lost reply': 6,
  'crash before a write': 1,
  'crash after a write': 1,
  'delayed watch': 12,
  'merged watch': 4,
  'cut watch': 1,
  '410': 2,
  'rewound watch': 2,
  'silent stall': 1,
  SIGSTOP: 1,
  SIGTERM: 3,
  SIGKILL: 0.5,
  'stolen Lease': 0.3,
};

export type Fault = keyof typeof FAULTS;

const BREAKS = { 'cut watch': 'cut', '410': '410', 'rewound watch': 'rewound' } as const;

/** Longer than a Lease lasts. */
export const LONGEST_FAULT_MS = 20_000;

/** `onHit` is called once the fault has happened, which for a spoiled write is later or never. */
export function inject(stage: Stage, deployment: Deployment, fault: Fault, onHit: () => void): void {
  const { dice, clock, client } = stage;
  const { replicas, watched, lease } = deployment;
  const leader = replicas.reduce((a, b) => (b.ledAt > a.ledAt ? b : a));
  // A standby's stale cache matters as soon as it takes over.
  const anyone = dice.pick(replicas);
  const plural = dice.pick(watched);
  const ms = dice.duration(1000, LONGEST_FAULT_MS);
  const hit = (target: string, hasMet = true): void => {
    if (!hasMet) return;
    stage.note(`FAULT ${fault}: ${target}`);
    stage.tally(`fault: ${fault}`);
    onHit();
  };

  switch (fault) {
    case 'delayed watch':
      return hit(`${plural} of ${anyone.name}, ${ms} ms`, anyone.delayWatch(plural, ms));
    case 'merged watch':
      anyone.delayWatch(plural, ms);
      return void clock.after(ms - 100, () =>
        hit(`${plural} of ${anyone.name}, the last ${ms} ms`, anyone.breakWatch(plural, '410')),
      );
    case 'cut watch':
    case '410':
    case 'rewound watch':
      return hit(`${plural} of ${leader.name}`, leader.breakWatch(plural, BREAKS[fault]));
    case 'silent stall':
    case 'SIGSTOP': {
      const lastsMs = dice.between(1000, LONGEST_FAULT_MS);
      return hit(`${leader.name}, ${lastsMs} ms`, leader[fault === 'SIGSTOP' ? 'freeze' : 'stall'](lastsMs));
    }
    case 'SIGTERM':
    case 'SIGKILL':
      return hit(leader.name, leader.end(fault));
    case 'stolen Lease': {
      const body = { spec: { holderIdentity: 'someone-else' } };
      return void attempt(client.patch(Leases, lease, { type: 'merge', body }).then(() => hit(lease.name)));
    }
    default:
      return leader.spoilWrite(fault, dice.pick([0, 0, 1, 2, 3, 5]), () => hit(leader.name));
  }
}

/** The spoils that wait for a replica's next writes. */
export class Ambush {
  #waiting: { readonly spoil: Spoil; skip: number; readonly onHit: () => void }[] = [];

  add(spoil: Spoil, skip: number, onHit: () => void): void {
    this.#waiting.push({ spoil, skip, onHit });
  }

  clear(): void {
    this.#waiting = [];
  }

  /** What befalls the write that is being sent, if anything. */
  next(): (typeof SPOILS)[Spoil] | undefined {
    const [first] = this.#waiting;
    if (!first || first.skip-- > 0) return undefined;
    this.#waiting.shift();
    first.onHit();
    return SPOILS[first.spoil];
  }
}
