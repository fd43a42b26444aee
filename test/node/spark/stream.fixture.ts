import { type SparkApplication, type SparkResult, startSparkApplication } from '@muster/uniffle-stand-in';
import type { TestService } from '../shuffle/service.fixture.ts';

export interface StreamedApplication extends SparkApplication {
  readonly expectedSum: number;
  /** Its Job was created after the first of these times, and it had written its shuffle by the second. */
  readonly startedBetween: readonly [number, number];
}

export interface Outcome extends SparkResult {
  readonly id: string;
  readonly expectedSum: number;
  /** The disruption that removed a shuffle server on which it had data, if one did. */
  readonly met: string | undefined;
}

/** Spark applications that overlap: each has written its shuffle before the one before it ends. */
export class SparkStream {
  readonly outcomes: Outcome[] = [];
  readonly #service: TestService;
  readonly #running: StreamedApplication[] = [];

  constructor(service: TestService) {
    this.#service = service;
  }

  get oldest(): StreamedApplication {
    const [application] = this.#running;
    if (!application) throw new Error('No application is running');
    return application;
  }

  async startNext(): Promise<void> {
    const { env, namespace } = this.#service;
    // Each has a sum of its own, so that reading another application's data cannot give the right one.
    const numbers = 100_000 + this.outcomes.length + this.#running.length;
    const before = Date.now();
    const application = await startSparkApplication(env.node, { namespace, numbers, signal: env.signal });
    const expectedSum = (numbers * (numbers + 1)) / 2;
    this.#running.push({ ...application, expectedSum, startedBetween: [before, Date.now()] });
  }

  async finishOldest(met?: string): Promise<void> {
    const { id, expectedSum, finish } = this.oldest;
    this.outcomes.push({ id, expectedSum, met, ...(await finish()) });
    this.#running.shift();
  }

  /** Starts an application, which gets every shuffle server that is not excluded, and then ends all the others. */
  async replaceAll(): Promise<void> {
    await this.startNext();
    while (this.#running.length > 1) await this.finishOldest();
  }
}
