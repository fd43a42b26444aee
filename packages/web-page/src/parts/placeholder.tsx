import type { ComponentChildren, VNode } from 'preact';
import type { Failure } from '../use-reply.ts';

/** Stands where there is nothing to show, and says why. */
export function Placeholder({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="placeholder" role="status">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  );
}

/** For a view whose first reply has not come. */
export function NotLoaded({ failure }: { failure: Failure | undefined }): VNode {
  if (!failure) return <Placeholder title="Loading…" />;
  return (
    <Placeholder title={failure.status === 404 ? 'Not found' : 'This cannot be shown'}>
      {failure.message}
    </Placeholder>
  );
}
