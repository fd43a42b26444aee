// The deprecated methods `sawChild`, `sawDeletion` and `sawList` are at the end of the class `Expectations`.
import type { ExpectationStatus, PendingWrite } from './expectations.ts';

/** @deprecated Use `ExpectationStatus`. */
export type Standing = ExpectationStatus;

/** @deprecated Use `PendingWrite`. */
export type Ticket = PendingWrite;
