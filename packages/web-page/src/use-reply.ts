import type { Replies } from '@muster/command-line/page';
import { useEffect, useState } from 'preact/hooks';
import { type Choices, queryOf } from './route.ts';

export interface Failure {
  /** 0 if the plugin did not answer. */
  readonly status: number;
  readonly message: string;
}

/** `data` is the last good reply, which stays through a `failure`. With neither, the first is still on its way. */
export interface Polled<T> {
  readonly data?: T | undefined;
  readonly failure?: Failure | undefined;
}

interface PollOptions {
  readonly query?: Choices;
  readonly isPaused?: boolean;
  readonly everyMs?: number;
  readonly timeoutMs?: number;
}

/**
 * Keeps a reply current by asking again. A stream for each tab would use up the six connections that a browser allows
 * to one server. A hidden tab asks for nothing, and so costs the API server nothing.
 */
export function useReply<Path extends keyof Replies>(
  path: Path,
  { query, isPaused = false, everyMs = 1000, timeoutMs = 60_000 }: PollOptions = {},
): Polled<Replies[Path]> {
  const token = new URLSearchParams(location.search).get('token') ?? '';
  const url = `${path}?${queryOf({ ...query, token })}`;
  const [state, setState] = useState<Polled<Replies[Path]> & { url: string }>({ url });

  useEffect(() => {
    if (isPaused) return undefined;
    const stop = new AbortController();
    let etag = '';
    const update = (change: Polled<Replies[Path]>): void => {
      if (!stop.signal.aborted) setState((old) => ({ ...(old.url === url && old), ...change, url }));
    };
    const fail = (status: number, message: string): void => {
      etag = '';
      update({ failure: { status, message } });
    };
    async function ask(): Promise<void> {
      const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(timeoutMs)]);
      const response = await fetch(url, { signal, headers: { 'if-none-match': etag } });
      if (response.status === 304) return;
      if (!response.ok) return fail(response.status, await response.text());
      update({ data: (await response.json()) as Replies[Path], failure: undefined });
      etag = response.headers.get('etag') ?? '';
    }
    void (async () => {
      for (let isFirst = true; !stop.signal.aborted; isFirst = false) {
        if (isFirst || !document.hidden)
          await ask().catch(() => fail(0, 'kubectl muster ui does not answer.'));
        await new Promise((resolve) => setTimeout(resolve, everyMs));
      }
    })();
    return () => stop.abort();
  }, [url, isPaused, everyMs, timeoutMs]);

  return state.url === url ? state : {};
}
