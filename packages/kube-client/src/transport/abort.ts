interface Waiting {
  readonly callbacks: Set<() => void>;
  readonly listener: () => void;
}

const waiting = new WeakMap<AbortSignal, Waiting>();

/**
 * Calls `callback` if `signal` aborts later, and returns a function that unregisters it. Thousands of requests may
 * share a signal. Node scans a signal's listeners on every change and warns above ten, so they share one listener.
 */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (!signal) return () => undefined;
  const { callbacks, listener } = waiting.get(signal) ?? listen(signal);
  callbacks.add(callback);
  return () => {
    if (!callbacks.delete(callback) || callbacks.size > 0) return;
    // Deno does not exit while an `AbortSignal.timeout` has a listener.
    signal.removeEventListener('abort', listener);
    waiting.delete(signal);
  };
}

function listen(signal: AbortSignal): Waiting {
  const callbacks = new Set<() => void>();
  const entry = { callbacks, listener: () => callbacks.forEach((callback) => callback()) };
  waiting.set(signal, entry);
  signal.addEventListener('abort', entry.listener, { once: true });
  return entry;
}
