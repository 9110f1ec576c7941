/** Listens to a caller's `AbortSignal` once, however many calls share it, since Node warns of an eleventh listener. */

const waiting = new WeakMap<AbortSignal, Set<() => void>>();

function tellAll(this: AbortSignal): void {
  for (const listener of waiting.get(this) ?? []) listener();
}

/** Calls `listener` when `signal` aborts, until the function that it returns is called. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => undefined;
  const listeners = waiting.get(signal) ?? new Set();
  waiting.set(signal, listeners.add(listener));
  signal.addEventListener("abort", tellAll);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener("abort", tellAll);
  };
}
