import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { ConnectionNotice, ConnectionState } from './connection.tsx';
import { FleetView } from './fleet/fleet-view.tsx';
import { UsageView } from './fleet/usage-view.tsx';
import { Placeholder } from './parts/placeholder.tsx';
import { pathOf } from './route.ts';
import { useReply } from './use-reply.ts';
import { useRoute } from './use-route.ts';
import { WorkloadView } from './workload/workload-view.tsx';

const TITLES = { fleet: 'Fleet', usage: 'Usage', unknown: 'Not found' };

export function App(): VNode {
  const [route, choose] = useRoute();
  const { view, choices } = route;
  const connection = useReply('/api/connection', { timeoutMs: 15_000 });
  // These are held here, so that going back from a job shows the list at once, where the user left it.
  const fleet = useReply('/api/fleet', { isPaused: view !== 'fleet' });
  // Usage grows with the clock, so without the API server it would count time that nobody has seen.
  const usage = useReply('/api/usage', {
    isPaused: view === 'workload' || Boolean(connection.data?.problem),
    everyMs: 2000,
  });

  const place = view === 'workload' ? pathOf(route.workload) : view;
  const main = useRef<HTMLElement>(null);
  const shown = useRef(place);
  useEffect(() => {
    document.title = `${view === 'workload' ? route.workload.name : TITLES[view]} · Muster`;
    // The link that had the focus is gone, and a screen reader is told of the new view in no other way.
    if (shown.current !== place) main.current?.focus({ preventScroll: true });
    shown.current = place;
  }, [place]);

  return (
    <>
      <header class="top">
        <span class="brand">Muster</span>
        <nav aria-label="Views">
          <a href="#/" aria-current={view === 'fleet' ? 'page' : undefined}>
            Fleet
          </a>
          <a href="#/usage" aria-current={view === 'usage' ? 'page' : undefined}>
            Usage
          </a>
        </nav>
        <ConnectionState connection={connection} />
      </header>
      <ConnectionNotice connection={connection} />
      <main ref={main} tabIndex={-1}>
        <Guarded key={place}>
          {view === 'fleet' && (
            <FleetView fleet={fleet} usage={usage.data} choices={choices} choose={choose} />
          )}
          {view === 'usage' && <UsageView usage={usage} choices={choices} choose={choose} />}
          {view === 'workload' && <WorkloadView name={route.workload} choices={choices} choose={choose} />}
          {view === 'unknown' && (
            <Placeholder title="There is no such page">
              <a href="#/">Go to the fleet</a>
            </Placeholder>
          )}
        </Guarded>
      </main>
    </>
  );
}

/** One view that cannot be drawn leaves the rest of the page working. */
function Guarded({ children }: { children: (VNode | false)[] }): VNode {
  const [error]: [unknown, unknown] = useErrorBoundary();
  return error ? (
    <Placeholder title="This view could not be drawn">{String(error)}</Placeholder>
  ) : (
    <>{children}</>
  );
}
