import type { Clock } from '@muster/controller-runtime';
import type { LoginTerminal } from '@muster/kube-client';

/** The part of a writable stream that the commands use. */
export interface Sink {
  /** `done` is called once the text has been written, or has failed to be. */
  write(text: string, done?: () => void): unknown;
  readonly isTTY?: boolean | undefined;
  readonly columns?: number | undefined;
}

/** The page that `ui` serves. Both parts are put into its HTML as they are. */
export interface WebPage {
  /** An ES module for a browser. */
  readonly script: string;
  readonly style: string;
}

/** Everything that the commands use of the process. */
export interface Host {
  readonly version: string;
  /** The arguments, without the paths of the runtime and the script. */
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /**
   * A function, so that only a command that reads standard input opens it. Opening it has side effects on a
   * terminal.
   */
  stdin(): AsyncIterable<Uint8Array | string>;
  readonly stdout: Sink;
  readonly stderr: Sink;
  /** Lets a kubeconfig's exec plugin prompt the user through the process's own stdin and stderr. */
  readonly terminal?: LoginTerminal | undefined;
  /** Runs kubectl with no shell, on the user's terminal, and resolves to its exit code. Only `exec` needs it. */
  readonly runKubectl?: ((args: readonly string[]) => Promise<number>) | undefined;
  /** Loads the page of `@muster/web-page`. Only `ui` needs it. */
  readonly webPage?: (() => Promise<WebPage>) | undefined;
  /** Ends the command with no message: the user interrupted it, or the reader of its output closed the pipe. */
  readonly signal: AbortSignal;
  /** The system's clock by default. Tests give a manual one. */
  readonly clock?: Clock | undefined;
}
