import { eventually } from '@muster/local-cluster';

/** Waits until `condition` gives something truthy. If it never does, the error quotes its source. */
export function until(condition: () => unknown): Promise<void> {
  return eventually(`this to become true: ${String(condition)}`, async () => {
    const value = await condition();
    if (!value) throw new Error(`It was ${String(value)}`);
  });
}
