import type { WebPage } from '@muster/command-line';

/** The page's script and style, bundled for a browser. The build makes them from `main.tsx`. */
export declare const webPage: WebPage;
