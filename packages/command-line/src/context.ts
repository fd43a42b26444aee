import { type Clock, systemClock } from '@muster/controller-runtime';
import { connect, type ServerConnection } from '@muster/kube-client';
import { ExitCode } from './exit.ts';
import type { Host } from './host.ts';
import type { GlobalOptions } from './options.ts';
import { Output } from './terminal/output.ts';

/** What a command works with. The kubeconfig is read only when `client` or `namespace` is first used. */
export class Context {
  readonly host: Host;
  readonly output: Output;
  readonly clock: Clock;
  /** Set by a command whose result is bad, but which has no error to print. `exec` sets any code. */
  exitCode: number = ExitCode.ok;
  options: GlobalOptions = {};
  readonly #closing = new AbortController();
  #client: ServerConnection | undefined;

  constructor(host: Host) {
    this.host = host;
    this.clock = host.clock ?? systemClock;
    this.output = new Output(host);
  }

  get client(): ServerConnection {
    const { kubeconfig, context, as, asGroup, asUid, requestTimeout } = this.options;
    return (this.#client ??= connect({
      kubeconfig,
      context,
      impersonate: { user: as, groups: asGroup, uid: asUid },
      env: this.host.env,
      terminal: this.host.terminal,
      userAgent: `kubectl-muster/${this.host.version}`,
      timeoutMs: requestTimeout === 0 ? Infinity : requestTimeout,
      onWarning: (text) => this.output.warn(text),
    }));
  }

  get namespace(): string {
    return this.options.namespace || this.client.namespace || 'default';
  }

  /** Aborts when the command is over, for whatever reason. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  now(): number {
    return this.clock.now();
  }

  close(): void {
    this.#closing.abort();
    this.#client?.close();
    this.output.endProgress();
  }
}
