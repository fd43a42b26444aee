const waiting = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls back on a later abort, and returns a function that cancels the call. Thousands of requests may share a
 * signal, and Node scans its listeners on every change and warns above ten, so they share one listener too.
 */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (!signal) return () => undefined;
  const callbacks = waiting.get(signal) ?? listen(signal);
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

function listen(signal: AbortSignal): Set<() => void> {
  const callbacks = new Set<() => void>();
  waiting.set(signal, callbacks);
  signal.addEventListener('abort', () => callbacks.forEach((callback) => callback()), { once: true });
  return callbacks;
}
