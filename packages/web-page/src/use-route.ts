import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { type Choices, linkTo, parseRoute, type Route } from './route.ts';

/** Changes some choices of the present view. It adds no entry to the history, so Back leaves the view. */
export type Choose = (changes: Choices) => void;

export function useRoute(): [Route, Choose] {
  const [fragment, setFragment] = useState(location.hash);
  const [scrollByUrl] = useState(() => new Map<string, number>());
  const [visits, setVisits] = useState(0);
  useEffect(() => {
    // The browser would restore the position before the view is drawn, when the page may be too short for it.
    history.scrollRestoration = 'manual';
    const update = ({ oldURL }: HashChangeEvent): void => {
      scrollByUrl.set(oldURL, scrollY);
      setFragment(location.hash);
      setVisits((before) => before + 1);
    };
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  useLayoutEffect(() => void scrollTo(0, scrollByUrl.get(location.href) ?? 0), [visits]);
  const choose: Choose = (changes) => {
    const path = location.hash.replace(/^#\/?|\?.*/gs, '');
    history.replaceState(null, '', linkTo(path, { ...parseRoute(location.hash).choices, ...changes }));
    setFragment(location.hash);
  };
  return [useMemo(() => parseRoute(fragment), [fragment]), choose];
}
